import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { PoolClient } from 'pg';
import { AutonomicError } from '../../protocol/errors.ts';
import { homeFolder } from '../home.ts';
import type { Host } from '../host.ts';
import { isWorker } from '../hosts.ts';
import { newId } from '../ids.ts';
import { readStored, writeStored } from '../stored-json.ts';
import { hasTable } from './postgres-driver.ts';

// A database belongs to one main host, and both keep an id to say so. A second would put its own triggers in the place
// of the first's. And the wrong database would pass for one with no runs and no spending.

const VERSION = 1;

export const markerOf = (home: string): string => join(home, 'data', 'installation.json');

/** Until `is_confirmed`, the database may not have got the id. */
type Marker = { id: string; is_confirmed: boolean };

function readMarker(host: Host): Marker | undefined {
  const [id, file] = [host.config().database.installation, markerOf(host.home)];
  const kept = existsSync(file)
    ? (readStored(file, VERSION, 'Restore it from a backup.') as Marker)
    : undefined;
  return id === undefined || id === kept?.id ? kept : { id, is_confirmed: false };
}

function writeMarker({ home }: Host, marker: Marker): void {
  homeFolder(home, 'data');
  writeStored(markerOf(home), VERSION, marker);
}

/** What a main host knows without asking its database. */
export function ownInstallation(host: Host): string | undefined {
  const marker = isWorker(host) ? undefined : readMarker(host);
  return marker?.is_confirmed ? marker.id : undefined;
}

async function storedId(client: PoolClient): Promise<string | undefined> {
  if (!(await hasTable(client, 'autonomic', 'installation'))) return undefined;
  return (await client.query('SELECT id FROM autonomic.installation')).rows[0]?.id;
}

function refusal(message: string, hint: string): AutonomicError {
  return new AutonomicError('invalid_config', `The database in [database] url ${message}`, { hint });
}

async function claim(host: Host, client: PoolClient, isMovingIn: boolean): Promise<string> {
  if (readMarker(host)?.is_confirmed && !isMovingIn) {
    const hint = `Correct the URL. To start afresh there, delete ${markerOf(host.home)}.`;
    throw refusal("is empty, and this home's runs and spending are in another", hint);
  }
  const id = host.config().database.installation ?? newId();
  writeMarker(host, { id, is_confirmed: false });
  await client.query(`CREATE SCHEMA IF NOT EXISTS autonomic;
    CREATE TABLE autonomic.installation AS SELECT ${client.escapeLiteral(id)} AS id`);
  return id;
}

/** Gives the database's id, or throws if this home has no business there. An empty one becomes a main host's. */
export async function admit(host: Host, client: PoolClient, isMovingIn: boolean): Promise<string> {
  const stored = await storedId(client);
  if (isWorker(host)) {
    if (stored !== undefined) return stored;
    throw refusal(
      'has no main host yet',
      'Check that it is the same URL as there, and start the main host first.',
    );
  }
  const known = readMarker(host);
  if (stored !== undefined && known?.id === stored && known.is_confirmed) return stored;

  // The lock also has this home's processes take turns at the marker.
  await client.query("SELECT pg_advisory_lock(hashtext('autonomic'))");
  const id = (await storedId(client)) ?? (await claim(host, client, isMovingIn));
  if (readMarker(host)?.id !== id) {
    const hint = `To join it, set [body] worker. Only if this host takes that one's place, set [database] installation = "${id}".`;
    throw refusal('belongs to another main host', hint);
  }
  writeMarker(host, { id, is_confirmed: true });
  await client.query("SELECT pg_advisory_unlock(hashtext('autonomic'))");
  return id;
}
