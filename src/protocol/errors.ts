export const EXIT = { done: 0, failed: 1, invalid: 2, waiting: 3, unknown: 4 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Why something did not work, as data: what a run records, and what `--json` prints under `error`. */
export type Failure = { code: string; message: string; hint?: string };

/** One fault in a file that a person wrote. */
export interface Problem {
  file: string;
  line?: number;
  column?: number;
  /** The keys that lead to the fault, such as `nodes.test.needs`. */
  path?: string;
  message: string;
  hint?: string;
}

/** Codes that blame the request. Any other code means that a sound request failed. */
const INVALID = /^(invalid_\w+|not_found|not_waiting|forbidden)$/;

/** An expected failure, with a readable code and, where there is one, the next step. */
export class AutonomicError extends Error {
  override readonly name = 'AutonomicError';
  readonly code: string;
  readonly hint: string | undefined;
  readonly problems: Problem[] | undefined;

  constructor(code: string, message: string, more: { hint?: string; problems?: Problem[] } = {}) {
    super(message);
    this.code = code;
    this.hint = more.hint;
    this.problems = more.problems;
  }
}

export function exitCodeOf({ code }: Failure): ExitCode {
  return INVALID.test(code) ? EXIT.invalid : EXIT.failed;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export const DISK_FULL_HINT = 'What was recorded is intact. Free some space and try again.';

function unexpected(error: unknown): Failure {
  const message = messageOf(error);
  // By the system's words, since the limit on file watchers has the code ENOSPC too.
  return /^(ENOSPC: no space|EDQUOT)/.test(message)
    ? { code: 'disk_full', message: `The disk is full (${message})`, hint: DISK_FULL_HINT }
    : { code: 'internal', message };
}

export function failureOf(error: unknown, fallbackCode?: string): Failure {
  if (!(error instanceof AutonomicError))
    return fallbackCode ? { code: fallbackCode, message: messageOf(error) } : unexpected(error);
  return { code: error.code, message: error.message, ...(error.hint && { hint: error.hint }) };
}

/** An error as `--json` prints it, and as the HTTP API answers it. */
export function errorDocument(error: unknown): { error: Failure & { problems?: Problem[] } } {
  const problems = error instanceof AutonomicError ? error.problems : undefined;
  return { error: { ...failureOf(error), problems } };
}

/** One error for everything that is wrong with a file, a line for each problem. */
export function refusal(code: string, problems: Problem[]): AutonomicError {
  const lines = problems.map(({ file, line, column, path, message, hint }) => {
    const place = [file, line, column].filter((part) => part !== undefined).join(':');
    return `${place}: ${path ? `${path}: ` : ''}${message}${hint ? `. ${hint}` : ''}`;
  });
  return new AutonomicError(code, lines.join('\n'), { problems });
}

/** Halts on a state that should be impossible, before anything is saved. */
export function invariant(holds: unknown, what: string): asserts holds {
  if (!holds) throw new AutonomicError('internal', `Broken invariant: ${what}`);
}
