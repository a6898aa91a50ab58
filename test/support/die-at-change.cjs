// Preloaded into a process, which then dies by SIGKILL as soon as it has committed a change to healing's work.
const sqlite = require('@photostructure/sqlite');

const TABLES = ['agents', 'turns', 'batches', 'repairs', 'trials', 'outbox'];

function watched(file, options) {
  const db = new sqlite.DatabaseSync(file, options);
  if (!file.endsWith('healing.db')) return db;
  const prepare = db.prepare.bind(db);
  const state = () => JSON.stringify(TABLES.map((table) => prepare(`SELECT * FROM ${table}`).all()));
  const before = state();
  const value = (sql) => {
    const statement = prepare(sql);
    return {
      all: (...parameters) => statement.all(...parameters),
      run: (...parameters) => {
        const result = statement.run(...parameters);
        if (!db.isTransaction && state() !== before) process.kill(process.pid, 'SIGKILL');
        return result;
      },
    };
  };
  return Object.defineProperty(db, 'prepare', { value });
}

require.cache[require.resolve('@photostructure/sqlite')].exports = { ...sqlite, DatabaseSync: watched };
