import { ROW_NUMBER, type SharedStore, TEXT } from '../../platform/sql/shared-store.ts';

const SQLITE = [
  `CREATE TABLE holds (id TEXT PRIMARY KEY, hold TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE accounts (
     name TEXT PRIMARY KEY, usd REAL NOT NULL, tokens REAL NOT NULL, minutes REAL NOT NULL
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE charges (
     seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, at INTEGER NOT NULL,
     agent TEXT NOT NULL, workflow TEXT, model TEXT NOT NULL, input_tokens INTEGER NOT NULL,
     output_tokens INTEGER NOT NULL, nanos REAL, ms INTEGER NOT NULL, lost INTEGER NOT NULL
   ) STRICT;
   CREATE TABLE raises (run TEXT PRIMARY KEY, limits TEXT NOT NULL) STRICT, WITHOUT ROWID;`,
  'CREATE INDEX charges_by_time ON charges (at);',
];

const POSTGRES = [
  `CREATE TABLE holds (id ${TEXT} PRIMARY KEY, hold TEXT NOT NULL);
   CREATE TABLE accounts (name ${TEXT} PRIMARY KEY, usd FLOAT NOT NULL, tokens FLOAT NOT NULL, minutes FLOAT NOT NULL);
   CREATE TABLE charges (
     seq ${ROW_NUMBER} PRIMARY KEY, id ${TEXT} NOT NULL UNIQUE, at BIGINT NOT NULL, agent ${TEXT} NOT NULL,
     workflow ${TEXT}, model ${TEXT} NOT NULL, input_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL,
     nanos FLOAT, ms BIGINT NOT NULL, lost BIGINT NOT NULL
   );
   CREATE INDEX charges_by_time ON charges (at);
   CREATE TABLE raises (run ${TEXT} PRIMARY KEY, limits TEXT NOT NULL);`,
];

export const LEDGER: SharedStore = {
  name: 'ledger',
  path: 'heart/ledger.db',
  sqlite: SQLITE,
  postgres: POSTGRES,
};
