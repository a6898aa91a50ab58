import type { Database } from '../../platform/database.ts';
import type { Host } from '../../platform/host.ts';
import { canonical } from '../../protocol/json.ts';
import type { MetricName, MetricRow, Tags } from '../../protocol/metrics.ts';

export type DayRow = MetricRow & { day: string };
type Stored = Omit<DayRow, 'tags'> & { agent: string; tags: string };

/** The agents' metrics, summed by day. They are committed with what they count, and outlive the conversations. */
export class Tallies {
  readonly #host: Host;
  readonly #db: Database;

  constructor(host: Host, db: Database) {
    this.#host = host;
    this.#db = db;
  }

  /** `details` have too many values to keep a sum for each, so only an exporter gets them. */
  add(agent: string, metric: MetricName, value: number, tags: Tags = {}, details: Tags = {}): void {
    const day = new Date(this.#host.clock.now()).toISOString().slice(0, 10);
    const sql =
      'INSERT INTO tallies VALUES (?, ?, ?, ?, 1, ?) ON CONFLICT DO UPDATE SET count = count + 1, sum = sum + excluded.sum';
    this.#db.run(sql, agent, day, metric, canonical(tags), value);
    this.#host.telemetry.measure(metric, value, { agent_id: agent, ...tags, ...details });
  }

  level(agent: string, version: number): void {
    this.#host.telemetry.measure('autonomic.agent.current_version', version, { agent_id: agent });
  }

  #read(sql: string, ...parameters: string[]): DayRow[] {
    return this.#db
      .all<Stored>(sql, ...parameters)
      .map(({ agent, tags, ...row }) => ({ ...row, tags: { agent_id: agent, ...JSON.parse(tags) } }));
  }

  byDay(agent: string, since: string): DayRow[] {
    return this.#read('SELECT * FROM tallies WHERE agent = ? AND day >= ?', agent, since);
  }

  totals(agent: string): MetricRow[] {
    return this.#read(
      'SELECT agent, metric, tags, sum(count) AS count, sum(sum) AS sum FROM tallies WHERE agent = ? GROUP BY metric, tags',
      agent,
    );
  }
}
