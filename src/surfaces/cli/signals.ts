const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The first signal is for stopping in good order. A second finds no handler, and ends the process. */
export function onFirstSignal(stop: (signal: NodeJS.Signals) => void): void {
  function handle(signal: NodeJS.Signals): void {
    for (const each of SIGNALS) process.off(each, handle);
    stop(signal);
  }
  for (const signal of SIGNALS) process.on(signal, handle);
}
