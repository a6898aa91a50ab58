import type { Pool, PoolClient, QueryConfig } from 'pg';
import { AutonomicError, messageOf } from '../../protocol/errors.ts';
import type { Statement } from './script.ts';

/** Whoever writes holds up all others, so the server ends a writer that is frozen or cut off. */
const SETTINGS = {
  idle_in_transaction_session_timeout: 5000,
  // Sooner than we give up, or each try would leave one more connection waiting there.
  lock_timeout: 15_000,
  tcp_keepalives_idle: 5,
  tcp_keepalives_interval: 2,
  tcp_keepalives_count: 3,
};

/** A server that is cut off says nothing, not even that. */
const SILENCE_MS = 20_000;

const [BIGINT, NUMERIC] = [20, 1700];

export async function openPool(url: URL, schema: string): Promise<Pool> {
  const { default: pg } = await import('pg');
  const address = new URL(url);
  const options = Object.entries({ ...SETTINGS, search_path: schema }).map((pair) => `-c ${pair.join('=')}`);
  address.searchParams.set('options', [...url.searchParams.getAll('options'), ...options].join(' '));
  const pool = new pg.Pool({
    connectionString: address.href,
    fallback_application_name: 'autonomic',
    max: 4,
    allowExitOnIdle: true,
    connectionTimeoutMillis: SILENCE_MS / 4,
    query_timeout: SILENCE_MS,
    types: {
      getTypeParser: (type: number) =>
        type === BIGINT || type === NUMERIC ? Number : pg.types.getTypeParser(type),
    },
  });
  // A connection that breaks fails its next statement, which is where that is dealt with.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  return pool;
}

export async function hasTable(client: PoolClient, schema: string, table: string): Promise<boolean> {
  const sql = 'SELECT 1 FROM pg_tables WHERE schemaname = $1 AND tablename = $2';
  return (await client.query(sql, [schema, table])).rowCount !== 0;
}

const prepared = new Map<string, { name: string; text: string }>();

/** Numbers the parameters as SQLite does, and drops what only SQLite's planner needs to be told. */
export function statementFor({ text, values }: Statement): QueryConfig {
  let statement = prepared.get(text);
  if (!statement) {
    let highest = 0;
    const numbered = text.replace(/\?(\d*)/g, (_, given) => {
      const number = Number(given) || highest + 1;
      highest = Math.max(highest, number);
      return `$${number}`;
    });
    statement = { name: `s${prepared.size}`, text: numbered.replace(/ INDEXED BY \w+/g, '') };
    prepared.set(text, statement);
  }
  return { ...statement, values };
}

function codeOf(error: unknown): string {
  return String((error as { code?: string }).code ?? '');
}

/** Whether the server is away, or will not talk to this connection: not a fault of the request. */
export function isOutage(error: unknown): boolean {
  if (error instanceof AutonomicError) return false;
  // The server's own errors have a severity. 25006 is a former primary that now only reads.
  if ('severity' in (error as object)) return /^(08|57P|25P03|25006|53300|55P03)/.test(codeOf(error));
  return /^E[A-Z_]+$/.test(codeOf(error)) || /terminated|timeout|not queryable/i.test(messageOf(error));
}

export function explain(url: URL, error: unknown): AutonomicError {
  if (error instanceof AutonomicError) return error;
  const cause = `PostgreSQL at ${url.host}${url.pathname}: ${messageOf(error) || codeOf(error)}`;
  if (isOutage(error))
    return new AutonomicError('unavailable', `Cannot reach ${cause}`, {
      hint: 'Check the server, and [database] url in config.toml.',
    });
  if (codeOf(error) === '53100')
    return new AutonomicError('disk_full', `The disk is full under ${cause}`, {
      hint: 'What was recorded is intact. Free some space there and try again.',
    });
  // Such as a name with a NUL in it, or a key too long for an index.
  if (/^(22|54)/.test(codeOf(error)))
    return new AutonomicError('invalid_input', `Cannot store that in ${cause}`);
  if (codeOf(error).startsWith('XX00')) return new AutonomicError('damaged_data', `Cannot read ${cause}`);
  return new AutonomicError('storage', `Cannot use ${cause}`, {
    hint: /^(28|3D|42501)/.test(codeOf(error))
      ? 'The database in [database] url must exist, and its user must be allowed to create schemas in it.'
      : undefined,
  });
}
