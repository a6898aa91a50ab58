import {
  APICallError,
  InvalidPromptError,
  LoadAPIKeyError,
  LoadSettingError,
  UnsupportedFunctionalityError,
} from 'ai';
import { mayBeBilled } from '../../platform/models/governed.ts';
import type { Verdict } from '../../protocol/breakers.ts';
import { AutonomicError } from '../../protocol/errors.ts';

/** What a provider throws as it puts a request together. */
const UNSENT = [InvalidPromptError, LoadAPIKeyError, LoadSettingError, UnsupportedFunctionalityError];
const UNREACHED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;

type Ending = [cost: 'lost' | 'unspent', verdict: Verdict];

const NEUTRAL: Verdict = { outcome: 'neutral' };

/** The cause is stored. A provider's own words may quote a key that only the program knows, so they stay out. */
function outage(cause: string): Verdict {
  return { outcome: 'failure', cause };
}

export const BROKEN: Ending = ['lost', outage('The reply broke off, or could not be read')];

/** Running out of time speaks against the model. Any other abort is the caller's choice, or the budget's. */
export function endingOfAbort(reason: unknown): Ending {
  const isTimeout =
    reason instanceof AutonomicError
      ? reason.code === 'timeout'
      : (reason as Error | null)?.name === 'TimeoutError';
  return ['lost', isTimeout ? outage('No whole reply came in time') : NEUTRAL];
}

/** What a call that threw is charged, and what it says of the model. */
export function endingOf(error: unknown): Ending {
  const { cause, name } = Object(error) as Error;
  // Vercel's gateway wraps the error of the exchange in one of its own.
  const exchange = [error, cause].find((each) => APICallError.isInstance(each));
  if (!exchange) {
    const isUnsent = name === 'AI_InvalidArgumentError' || UNSENT.some((kind) => kind.isInstance(error));
    return isUnsent ? ['unspent', NEUTRAL] : BROKEN;
  }
  const { statusCode: status, isRetryable } = exchange;
  const { code = '' } = Object(exchange.cause) as NodeJS.ErrnoException;
  if (UNREACHED.test(code)) return ['unspent', outage(`The server cannot be reached (${code})`)];
  if (status === undefined || status < 300) return BROKEN;
  const verdict = isRetryable || status >= 500 ? outage(`The server answered with HTTP ${status}`) : NEUTRAL;
  return [mayBeBilled(status) ? 'lost' : 'unspent', verdict];
}
