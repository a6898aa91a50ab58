import { SdkError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client';
import type { Secrets } from '../../../platform/secrets.ts';
import { AutonomicError, messageOf } from '../../../protocol/errors.ts';
import { formatDuration } from '../../../protocol/units.ts';
import { ServerProcess } from './stdio.ts';
import type { Link } from './transport.ts';

const SHOWN_STDERR = 1500;
const SHOWN_CAUSE = 300;

/** The session is of no more use. */
export class SessionLost extends AutonomicError {
  /** Whether it says anything of the server's health. A wrong key or address is our own mistake. */
  readonly isOutage: boolean;

  constructor(code: string, message: string, more: { hint?: string; isOutage: boolean }) {
    super(code, message, more);
    this.isOutage = more.isOutage;
  }
}

function isTimeout(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof SdkHttpError ? error.data.status : undefined;
}

/** `fetch failed` says nothing. Its cause does. */
function rootCause(error: unknown): string {
  return error instanceof Error && error.cause instanceof Error && error.cause.message
    ? rootCause(error.cause)
    : messageOf(error);
}

interface Scene {
  server: string;
  /** Such as `while it started`. */
  when: string;
  limitMs: number;
  link: Link | undefined;
  secrets: Secrets;
  hint: string;
}

export function sessionLost(
  error: unknown,
  { server, when, limitMs, link, secrets, hint }: Scene,
): SessionLost {
  const { fate, stderr = '' } = link instanceof ServerProcess ? link : {};
  const status = statusOf(error);
  const isRefused = status === 401 || status === 403;
  const what = isTimeout(error)
    ? `gave no answer in ${formatDuration(limitMs)} ${when}`
    : fate
      ? `${fate} ${when}`
      : status
        ? `answered HTTP ${status} ${when}`
        : `failed ${when}: ${secrets.redact(rootCause(error)).slice(0, SHOWN_CAUSE)}`;
  const said = secrets.redact(stderr).trim().slice(-SHOWN_STDERR);
  const message = `The server ${server} ${what}${said && `. Its stderr ends:\n${said}`}`.toWellFormed();
  return new SessionLost(isTimeout(error) ? 'timeout' : 'upstream_failed', message, {
    hint: isRefused
      ? "Check its key. The operator gives one with --header 'Authorization=Bearer env:NAME'."
      : hint,
    isOutage: status === undefined || status >= 500 || status === 429,
  });
}
