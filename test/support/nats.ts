import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { onTestFinished } from 'vitest';

/** The address, token and process of the server that nerves started. */
export const ownServer = (home) => JSON.parse(readFileSync(join(home, 'run/bus.json'), 'utf8'));

/** A plain NATS client on a home's bus. */
export async function natsClient(home) {
  const { url, token } = ownServer(home);
  const nats = await connect({ servers: url, token, reconnect: false });
  onTestFinished(() => nats.close());
  return { nats, manager: await jetstreamManager(nats) };
}

export const envelope = (name, id, payload = {}) => ({
  id,
  schema: `${name}/1`,
  source: 'test',
  at: new Date().toISOString(),
  trace: id,
  cause: null,
  payload,
});
