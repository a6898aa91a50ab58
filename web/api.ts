import type { Input, OperationName, Output } from '../src/protocol/catalog.ts';
import { AutonomicError } from '../src/protocol/errors.ts';
import { Cell } from './cell.ts';

const SESSION_KEY = 'autonomic.session';

export const session = new Cell(localStorage.getItem(SESSION_KEY));
session.watch((value) =>
  value ? localStorage.setItem(SESSION_KEY, value) : localStorage.removeItem(SESSION_KEY),
);

/** Paths start beside /ui/, so the page also works under a proxy's prefix. */
export async function send(path: string, init: RequestInit, bearer = session.value): Promise<Response> {
  const headers = { Authorization: `Bearer ${bearer}`, 'Content-Type': 'application/json' };
  const answer = await fetch(`../${path}`, { ...init, headers }).catch(() => {
    throw new AutonomicError('offline', 'Autonomic does not answer', { hint: 'See: autonomic status' });
  });
  if (answer.ok) return answer;
  if (answer.status === 401 && bearer === session.value) session.set(null);
  const { error = { code: 'http', message: `The server answered ${answer.status}` } } = await answer
    .json()
    .catch(() => ({}));
  throw new AutonomicError(error.code, error.message, error);
}

export async function call<Name extends OperationName>(
  name: Name,
  input: Input<Name>,
): Promise<Output<Name>> {
  return (await send(`v1/${name.replace('.', '/')}`, { method: 'POST', body: JSON.stringify(input) })).json();
}

export async function signInWithTicket(ticket: string): Promise<void> {
  session.set((await (await send('ui/session', { method: 'POST' }, ticket)).json()).session);
}

export async function signInWithToken(token: string): Promise<void> {
  await signInWithTicket((await (await send('ui/ticket', { method: 'POST' }, token)).json()).ticket);
}
