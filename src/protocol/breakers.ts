import { AutonomicError } from './errors.ts';

export type BreakerName = `${'organ' | 'workflow' | 'model' | 'upstream'}:${string}`;

/** `neutral` says nothing of the callee's health: the caller's own mistake, or a call that it gave up. */
export type Verdict = { outcome: 'success' | 'neutral' } | { outcome: 'failure'; cause: string };

/** The call was not made. */
export class BreakerOpen extends AutonomicError {
  readonly retryAfterMs: number;

  constructor(message: string, more: { hint: string; retryAfterMs: number }) {
    super('breaker_open', message, more);
    this.retryAfterMs = more.retryAfterMs;
  }
}
