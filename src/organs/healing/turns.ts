import type { Database } from '../../platform/database.ts';
import { idFrom } from '../../platform/ids.ts';
import type { Request } from '../../protocol/catalog.ts';
import type { TurnView } from '../../protocol/healing-views.ts';
import type { Exchange } from './core/checks.ts';
import { type Hearing, type Judgement, verdictOf } from './core/judging.ts';
import type { Conversation } from './core/prompt.ts';
import type { Audit } from './core/watch.ts';

/** An agent is given no more of a conversation than this. */
const HISTORY = { turns: 50, characters: 100_000 };
/** One missing verdict may be down to its conversation. So many say that the judge or the check does not work. */
const UNJUDGED_IN_A_ROW = 3;

export interface NewTurn extends Exchange {
  id: string;
  agent: string;
  chat: string;
  version: number;
  at: number;
  audit: TurnView['audit'];
  breach: number;
  variables: Conversation['variables'];
  latency_ms: number | null;
  cost: number | null;
  is_cut_off?: boolean;
  /** If a secret was taken out of it: what the checks made of it before that. */
  checked?: Hearing['checked'];
  /** Another program served it, so its reply is not what our serving path would give. */
  is_external?: boolean;
}
export type Turn = NewTurn & { n: number; judgement?: Judgement };
type Row = Omit<Turn, 'judgement'> & { judgement: string | null; body: string };

const FILTERS = { failures: "audit = 'fail'", breaches: 'breach', hallucinations: 'has_claims' };

export function viewOfTurn(turn: Turn): TurnView {
  const { id, chat, at, version, user_message, response, latency_ms, cost, breach, audit, judgement } = turn;
  return {
    id,
    chat_id: chat,
    at: new Date(at).toISOString(),
    version,
    user_message,
    response,
    latency_ms,
    cost,
    budget_breach: breach === 1,
    audit,
    findings: (judgement?.findings ?? []).map(({ key, ...finding }) => finding),
    unsupported_claims: judgement?.claims ?? [],
  };
}

/** Conversations, their audits, and the failures among them, which are each agent's regression set. */
export class Turns {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  #where(condition: string, ...parameters: (string | number)[]): Turn[] {
    return this.#db
      .all<Row>(`SELECT * FROM turns WHERE ${condition}`, ...parameters)
      .map(({ body, judgement, ...row }) => ({
        ...row,
        ...JSON.parse(body),
        judgement: judgement && JSON.parse(judgement),
      }));
  }

  /** False if its id is taken. */
  add({ id, agent, chat, version, at, audit, breach, ...body }: NewTurn): boolean {
    const sql =
      'INSERT OR IGNORE INTO turns (id, agent, chat, version, at, audit, breach, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?)';
    return this.#db.run(sql, id, agent, chat, version, at, audit, breach, JSON.stringify(body)) > 0;
  }

  get(id: string): Turn | undefined {
    return this.#where('id = ?', id)[0];
  }

  history(agent: string, chat: string, before = Number.MAX_SAFE_INTEGER): Exchange[] {
    let room = HISTORY.characters;
    return this.#where(
      'agent = ? AND chat = ? AND n < ? ORDER BY n DESC LIMIT ?',
      agent,
      chat,
      before,
      HISTORY.turns,
    )
      .filter(({ user_message, response }, index) => {
        room -= user_message.length + response.length;
        return room >= 0 || index === 0;
      })
      .reverse();
  }

  conversationOf({ agent, chat, n, user_message, variables }: Turn): Conversation {
    return { history: this.history(agent, chat, n), user_message, variables };
  }

  list({ agent_id, chat_id, only, limit }: Request<'healing.turns'>): Turn[] {
    const conditions = [
      'agent = ?',
      ...(chat_id === undefined ? [] : ['chat = ?']),
      ...(only ? [FILTERS[only]] : []),
    ];
    return this.#where(
      `${conditions.join(' AND ')} ORDER BY n DESC LIMIT ?`,
      agent_id,
      ...(chat_id === undefined ? [] : [chat_id]),
      limit,
    );
  }

  /** The number of the newest turn. */
  last(): number {
    return this.#db.get<{ n: number | null }>('SELECT max(n) AS n FROM turns')?.n ?? 0;
  }

  unaudited(agent: string | undefined, last = this.last()): number {
    const sql =
      "SELECT count(*) AS turns FROM turns INDEXED BY turns_due WHERE audit = 'due' AND agent = coalesce(?, agent) AND n <= ?";
    return this.#db.get<{ turns: number }>(sql, agent ?? null, last)?.turns ?? 0;
  }

  ofBatch(batch: string): Turn[] {
    return this.#where('batch = ? ORDER BY n', batch);
  }

  judge({ n, agent }: Turn, judgement: Judgement): boolean {
    const sql = "UPDATE turns SET audit = ?, has_claims = ?, judgement = ? WHERE n = ? AND audit = 'due'";
    if (
      this.#db.run(
        sql,
        verdictOf(judgement),
        Number(Boolean(judgement.claims?.length)),
        JSON.stringify(judgement),
        n,
      ) === 0
    )
      return false;
    for (const { key, verdict } of judgement.findings)
      if (verdict === 'fail') this.#db.run('INSERT INTO failures VALUES (?, ?, ?)', agent, idFrom(key), n);
    return true;
  }

  /** The latest audits of a version. */
  audits(agent: string, version: number, limit: number): Audit[] {
    const sql =
      'SELECT chat, judgement FROM turns WHERE agent = ? AND version = ? AND judgement IS NOT NULL ORDER BY n DESC LIMIT ?';
    return this.#db
      .all<{ chat: string; judgement: string }>(sql, agent, version, limit)
      .map(({ chat, judgement }) => ({ chat, ...JSON.parse(judgement) }));
  }

  /** Why the latest audits of a version have each lacked a verdict, if they have. */
  whyUnjudged(agent: string, version: number): string | undefined {
    const gaps = this.audits(agent, version, UNJUDGED_IN_A_ROW).flatMap(
      ({ findings }) => findings.find(({ verdict }) => verdict === 'unknown') ?? [],
    );
    return gaps.length === UNJUDGED_IN_A_ROW ? `"${gaps[0]?.rule}": ${gaps[0]?.reason}` : undefined;
  }

  /** The latest turns that broke a rule, but for `seen` and those before it in its chat. */
  failures(agent: string, key: string, limit: number, seen?: Turn): Turn[] {
    const failures = `SELECT turn FROM failures JOIN turns ON n = turn
                      WHERE failures.agent = ? AND rule = ? AND (chat != ? OR n > ?) ORDER BY turn DESC LIMIT ?`;
    return this.#where(
      `n IN (${failures}) ORDER BY n DESC`,
      agent,
      idFrom(key),
      seen?.chat ?? '',
      seen?.n ?? 0,
      limit,
    );
  }

  /** A draw from the last thousands of turns that broke none. Ids are random, so their order is a fair one. */
  sound(agent: string, limit: number): Turn[] {
    const recent = "SELECT n, id FROM turns WHERE agent = ? AND audit != 'fail' ORDER BY n DESC LIMIT 5000";
    return this.#where(`n IN (SELECT n FROM (${recent}) ORDER BY id LIMIT ?) ORDER BY id`, agent, limit);
  }

  remove(agent: string, chat: string): number {
    this.#db.run(
      'DELETE FROM failures WHERE turn IN (SELECT n FROM turns WHERE agent = ? AND chat = ?)',
      agent,
      chat,
    );
    return this.#db.run('DELETE FROM turns WHERE agent = ? AND chat = ?', agent, chat);
  }
}
