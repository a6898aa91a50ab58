import type { Script, Sql } from '../../../../platform/sql/script.ts';
import { failureOf } from '../../../../protocol/errors.ts';
import type { Commit } from '../journal.ts';
import { storeAll } from './commits.ts';
import type { Reserve } from './reserve.ts';

interface Write {
  work: Commit | (() => Script<unknown>);
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

type Results = Map<Write['work'], unknown>;

function* storeBatch(batch: readonly Write[]): Script<Results> {
  const commits: Commit[] = [];
  const others: [Write['work'], unknown][] = [];
  for (const { work } of batch) {
    if (typeof work === 'function') others.push([work, yield* work()]);
    else commits.push(work);
  }
  const results: Results = commits.length > 0 ? yield* storeAll(commits) : new Map();
  for (const [work, result] of others) results.set(work, result);
  return results;
}

/** Writes that arrive in one turn of the event loop, or during a transaction, share the next, and so one flush. */
export class Writer {
  readonly #sql: Sql;
  readonly #reserve: Reserve | undefined;
  #batch: Write[] = [];
  #flushing: Promise<void> | undefined;
  #hasWritten = false;

  constructor(sql: Sql, reserve: Reserve | undefined) {
    this.#sql = sql;
    this.#reserve = reserve;
  }

  add(work: Commit): Promise<string[] | undefined>;
  add<Result>(work: () => Script<Result>): Promise<Result>;
  add(work: Write['work']): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#batch.push({ work, resolve, reject });
      this.#flushing ??= this.#flush();
    });
  }

  /** Resolves once all that was added is stored or refused. */
  async finish(): Promise<void> {
    await this.#flushing;
  }

  async #flush(): Promise<void> {
    while (this.#batch.length > 0) {
      await new Promise(setImmediate);
      await this.#settle(this.#batch.splice(0));
    }
    this.#flushing = undefined;
  }

  async #settle(batch: readonly Write[]): Promise<void> {
    try {
      const results = await this.#store(batch);
      if (!this.#hasWritten) this.#reserve?.fill();
      this.#hasWritten = true;
      for (const { work, resolve } of batch) resolve(results.get(work));
    } catch (error) {
      // One write that the database will not take must not fail the others.
      if (batch.length > 1 && failureOf(error).code === 'invalid_input')
        for (const write of batch) await this.#settle([write]);
      else for (const { reject } of batch) reject(error);
    }
  }

  async #store(batch: readonly Write[]): Promise<Results> {
    try {
      return await this.#sql.write(() => storeBatch(batch));
    } catch (error) {
      const isPrecious = batch.some(({ work }) => typeof work !== 'function' && work.precious);
      if (failureOf(error).code !== 'disk_full' || !isPrecious || !this.#reserve) throw error;
      this.#reserve.spend();
      return this.#sql.write(() => storeBatch(batch));
    }
  }
}
