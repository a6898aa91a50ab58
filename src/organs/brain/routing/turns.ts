import type { Database } from '../../../platform/database.ts';
import type { Project } from '../../../platform/project.ts';
import type { Output } from '../../../protocol/catalog.ts';
import { type GateState, type LatestRoute, newTurn, passGate, type Turn } from '../core/routing/gate.ts';

type LogEntry = Output<'brain.routes'>['routes'][number];

/** The routes of one checkout, and the turns of its conversations. Neither holds a word of a prompt. */
export class Turns {
  readonly #db: Database;
  readonly #project: string;

  constructor(db: Database, { root }: Project) {
    this.#db = db;
    this.#project = root;
  }

  begin(session: string, now: number): void {
    this.#db.transaction(() => {
      const latest = this.#db.get<{ seq: number | null }>('SELECT max(seq) AS seq FROM routes');
      this.#save(session, this.#project, newTurn(latest?.seq ?? 0), now);
    });
  }

  /** A workflow's route is logged like any other, but unlocks no editor. */
  logRoute({ log_id, via, phase, given }: Omit<LogEntry, 'at'>, now: number): void {
    const sql = 'INSERT INTO routes VALUES (NULL, ?, ?, ?, ?, ?, ?)';
    this.#db.run(sql, log_id, this.#project, now, via, phase, JSON.stringify(given));
  }

  routes(limit: number): LogEntry[] {
    const sql = 'SELECT id, at, via, phase, given FROM routes WHERE project = ? ORDER BY seq DESC LIMIT ?';
    return this.#db
      .all<{ id: string; at: number; via: string; phase: string; given: string }>(sql, this.#project, limit)
      .map(({ id, at, given, ...rest }) => ({
        log_id: id,
        at: new Date(at).toISOString(),
        ...rest,
        given: JSON.parse(given),
      }));
  }

  /** A turn stays routed when its agent moves to another project, and may be routed in either. */
  pass(session: string, now: number): GateState {
    const decide = (): { state: GateState; changed?: [project: string, turn: Turn] } => {
      const sql = 'SELECT project, routeAtPrompt, refusals, stoodDownAt FROM turns WHERE session = ?';
      const known = this.#db.get<Turn & { project: string }>(sql, this.#keyOf(session));
      const { project, ...before } = known ?? { project: this.#project, ...newTurn(null) };
      const { state, turn } = passGate(before, this.#latestRoute(project), now);
      const isSame = turn.refusals === before.refusals && turn.stoodDownAt === before.stoodDownAt;
      return isSame ? { state } : { state, changed: [project, turn] };
    };
    // Most tools pass a turn that is routed, and need wait for no other writer.
    const first = this.#db.transaction(decide, 'read');
    if (!first.changed) return first.state;
    return this.#db.transaction(() => {
      const { state, changed } = decide();
      if (changed) this.#save(session, ...changed, now);
      return state;
    });
  }

  /** An editor that names no conversation has one for each project. */
  #keyOf(session: string): string {
    return session || this.#project;
  }

  #latestRoute(begunIn: string): LatestRoute | undefined {
    const sql = `SELECT seq, at FROM routes WHERE project IN (?, ?) AND via != 'workflow' ORDER BY seq DESC LIMIT 1`;
    return this.#db.get<LatestRoute>(sql, begunIn, this.#project);
  }

  #save(session: string, project: string, { routeAtPrompt, refusals, stoodDownAt }: Turn, now: number): void {
    const sql = 'INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?)';
    this.#db.run(sql, this.#keyOf(session), project, routeAtPrompt, refusals, stoodDownAt, now);
  }
}
