// SQL that is written once, for SQLite and PostgreSQL. A script yields its statements and does no I/O of its own. So
// SQLite runs it in one go, and PostgreSQL runs it over the network, and again if the connection breaks.

export type Parameter = string | number | null;

/** Parameters are written as in SQLite: `?` or `?1`. */
export type Statement = { text: string; values: Parameter[]; gives: 'rows' | 'count' };

export type Script<Result> = Generator<Statement, Result, unknown>;

/** A database that scripts run on. */
export interface Sql {
  /** For a script of one statement. */
  glance<Result>(script: () => Script<Result>): Promise<Result>;
  /** It sees one moment, and holds up no writer. */
  read<Result>(script: () => Script<Result>): Promise<Result>;
  /**
   * All or nothing, and durable once it resolves. There is one writer at a time, in whichever process, so rows are
   * numbered in the order of their commits.
   */
  write<Result>(script: () => Script<Result>): Promise<Result>;
  /** Takes what was deleted out of the log too, where the database lets us. False if a reader is in the way. */
  purge(): Promise<boolean>;
  close(): Promise<void>;
}

export function* all<Row>(text: string, ...values: Parameter[]): Script<Row[]> {
  return (yield { text, values, gives: 'rows' }) as Row[];
}

export function* get<Row>(text: string, ...values: Parameter[]): Script<Row | undefined> {
  return ((yield { text, values, gives: 'rows' }) as Row[])[0];
}

/** Gives how many rows changed. */
export function* run(text: string, ...values: Parameter[]): Script<number> {
  return (yield { text, values, gives: 'count' }) as number;
}

const MOST_ROWS = 128;

/** Makes one statement do the work of many: its part in `{braces}` is repeated for each row. Gives all results. */
export function forRows<Row = never>(template: string): (rows: readonly Parameter[][]) => Script<Row[]> {
  const [before, repeated, after] = template.split(/[{}]/);
  const texts: string[] = [];
  return function* (rows) {
    const results: Row[] = [];
    for (let done = 0; done < rows.length; ) {
      // Powers of two, so that few statements have to be prepared.
      const size = Math.min(MOST_ROWS, 1 << (31 - Math.clz32(rows.length - done)));
      texts[size] ??= `${before}${Array(size).fill(repeated).join(', ')}${after}`;
      const values = ([] as Parameter[]).concat(...rows.slice(done, done + size));
      results.push(...((yield { text: texts[size] as string, values, gives: 'rows' }) as Row[]));
      done += size;
    }
    return results;
  };
}
