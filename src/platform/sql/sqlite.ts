import type { Database } from '../database.ts';
import type { Store } from '../store.ts';
import type { Script, Sql } from './script.ts';

/** Without a database, every statement finds nothing. */
export function perform<Result>(db: Database | undefined, script: Script<Result>): Result {
  let next = script.next();
  while (!next.done) {
    const { text, values, gives } = next.value;
    next = script.next(gives === 'rows' ? (db?.all(text, ...values) ?? []) : db?.run(text, ...values));
  }
  return next.value;
}

export function onSqlite(given: Store | Database): Sql {
  const store =
    'peek' in given ? given : { open: () => given, peek: () => given, close: () => given.close() };
  return {
    glance: async (script) => perform(store.peek(), script()),
    async read(script) {
      const db = store.peek();
      return db ? db.transaction(() => perform(db, script()), 'read') : perform(db, script());
    },
    async write(script) {
      const db = store.open();
      return db.transaction(() => perform(db, script()));
    },
    purge: async () => !store.peek()?.get<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')?.busy,
    close: async () => store.close(),
  };
}
