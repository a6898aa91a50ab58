// `agents.watched` is the version whose live audits may roll it back to `trusted`. With a `share`, it is a canary
// beside the active one. `versions.file` is what a person added, before earlier repairs were carried over.
export const MIGRATIONS = [
  `CREATE TABLE agents (
     id TEXT PRIMARY KEY, active INTEGER NOT NULL, watched INTEGER, trusted INTEGER, share REAL,
     pinned INTEGER NOT NULL DEFAULT 0
   ) STRICT;
   CREATE TABLE versions (
     agent TEXT NOT NULL, version INTEGER NOT NULL, at TEXT NOT NULL, by TEXT NOT NULL, reason TEXT NOT NULL,
     base INTEGER, repair TEXT, run TEXT, rolled_back INTEGER NOT NULL DEFAULT 0, file TEXT, definition TEXT NOT NULL,
     PRIMARY KEY (agent, version)
   ) STRICT;
   CREATE TABLE turns (
     n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, agent TEXT NOT NULL, chat TEXT NOT NULL,
     version INTEGER NOT NULL, at INTEGER NOT NULL, audit TEXT NOT NULL, due_at INTEGER NOT NULL DEFAULT 0, batch TEXT,
     breach INTEGER NOT NULL, has_claims INTEGER NOT NULL DEFAULT 0, judgement TEXT, body TEXT NOT NULL
   ) STRICT;
   CREATE INDEX turns_by_agent ON turns (agent, n);
   CREATE INDEX turns_by_chat ON turns (agent, chat, n);
   CREATE INDEX turns_by_batch ON turns (batch) WHERE batch IS NOT NULL;
   CREATE INDEX turns_due ON turns (agent, n) WHERE audit = 'due';
   CREATE INDEX turns_failed ON turns (agent, n) WHERE audit = 'fail';
   CREATE INDEX turns_breached ON turns (agent, n) WHERE breach;
   CREATE INDEX turns_with_claims ON turns (agent, n) WHERE has_claims;
   CREATE INDEX turns_judged ON turns (agent, version, n) WHERE judgement IS NOT NULL;
   CREATE TABLE failures (agent TEXT NOT NULL, rule TEXT NOT NULL, turn INTEGER NOT NULL, PRIMARY KEY (agent, rule, turn)) STRICT, WITHOUT ROWID;
   CREATE INDEX failures_by_turn ON failures (turn);
   CREATE TABLE batches (agent TEXT PRIMARY KEY, id TEXT NOT NULL, at INTEGER NOT NULL, summary TEXT) STRICT;
   CREATE TABLE owed_runs (run TEXT PRIMARY KEY, workflow TEXT NOT NULL, inputs TEXT NOT NULL, first_turn INTEGER NOT NULL) STRICT;
   CREATE TABLE repairs (
     n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, agent TEXT NOT NULL, rule TEXT NOT NULL, status TEXT NOT NULL,
     body TEXT NOT NULL
   ) STRICT;
   CREATE INDEX repairs_by_status ON repairs (status);
   CREATE INDEX repairs_by_rule ON repairs (agent, rule);
   CREATE TABLE trials (repair TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (repair, id)) STRICT;
   CREATE TABLE tallies (
     agent TEXT NOT NULL, day TEXT NOT NULL, metric TEXT NOT NULL, tags TEXT NOT NULL, count INTEGER NOT NULL,
     sum REAL NOT NULL, PRIMARY KEY (agent, day, metric, tags)
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE outbox (
     n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, payload TEXT NOT NULL,
     tries INTEGER NOT NULL DEFAULT 0, due_at INTEGER NOT NULL DEFAULT 0
   ) STRICT;`,
];
