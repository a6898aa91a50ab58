/** Callers share a round of `work`, but never one that began before they asked. It must not reject. */
export function inRounds(work: () => Promise<void>): () => Promise<void> {
  let last = Promise.resolve();
  let isNextPlanned = false;
  return () => {
    if (!isNextPlanned) {
      isNextPlanned = true;
      last = last.then(() => {
        isNextPlanned = false;
        return work();
      });
    }
    return last;
  };
}
