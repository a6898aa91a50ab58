import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Database } from '../../platform/database.ts';
import { homeFolder } from '../../platform/home.ts';

/** A database of heart's that is made by its first change, so that a home which needs none pays for none. */
export class Store {
  readonly #home: string;
  readonly #file: string;
  readonly #migrations: readonly string[];
  #db: Database | undefined;

  constructor(home: string, name: string, migrations: readonly string[]) {
    this.#home = home;
    this.#file = join(home, 'data', 'heart', name);
    this.#migrations = migrations;
  }

  open(): Database {
    if (!this.#db) homeFolder(this.#home, 'data', 'heart');
    this.#db ??= new Database(this.#file, this.#migrations);
    return this.#db;
  }

  peek(): Database | undefined {
    return this.#db || existsSync(this.#file) ? this.open() : undefined;
  }

  close(): void {
    this.#db?.close();
    this.#db = undefined;
  }
}
