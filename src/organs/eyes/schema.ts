// A comparison has a `project` if it is a check. `latest` marks the last check of a baseline, while it waits.
export const MIGRATIONS = [
  `CREATE TABLE baselines (
     project TEXT NOT NULL, name TEXT NOT NULL, image TEXT NOT NULL, accepted_at TEXT NOT NULL, by TEXT NOT NULL,
     PRIMARY KEY (project, name)
   ) STRICT;
   CREATE TABLE comparisons (
     id TEXT PRIMARY KEY, at INTEGER NOT NULL, run TEXT, project TEXT, name TEXT NOT NULL,
     latest INTEGER NOT NULL DEFAULT 0, body TEXT NOT NULL
   ) STRICT;
   CREATE INDEX comparisons_by_run ON comparisons (run) WHERE run IS NOT NULL;
   CREATE INDEX comparisons_waiting ON comparisons (project, name) WHERE latest;`,
];
