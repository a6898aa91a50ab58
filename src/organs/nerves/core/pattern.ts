/** As NATS matches subjects: `*` is any one word, and a last `>` is one word or more. */
export function matcher(pattern: string): (name: string) => boolean {
  const wanted = pattern.split('.');
  const isOpenEnded = wanted.at(-1) === '>';
  return (name) => {
    const words = name.split('.');
    return (
      (isOpenEnded ? words.length >= wanted.length : words.length === wanted.length) &&
      wanted.every((word, place) => word === '*' || word === '>' || word === words[place])
    );
  };
}
