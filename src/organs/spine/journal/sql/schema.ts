import { ROW_NUMBER, type SharedStore, TEXT } from '../../../../platform/sql/shared-store.ts';

// Entries lie in the order of writing. Clustered by run, a commit that 200 runs share would rewrite 200 pages.
const SQLITE = [
  `CREATE TABLE runs (
     n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, parent TEXT, concurrency_key TEXT,
     status TEXT NOT NULL, started_at INTEGER NOT NULL, ended_at INTEGER,
     length INTEGER NOT NULL DEFAULT 0, hash TEXT NOT NULL DEFAULT '',
     fence INTEGER NOT NULL, owner TEXT, lease_until INTEGER
   ) STRICT;
   CREATE INDEX queue ON runs (concurrency_key, n) WHERE concurrency_key IS NOT NULL AND ended_at IS NULL;
   CREATE TABLE entries (
     run INTEGER NOT NULL, seq INTEGER NOT NULL, hash TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, seq)
   ) STRICT;
   CREATE TABLE payloads (hash TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
   CREATE TABLE inbox (n INTEGER PRIMARY KEY, run TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (run, id)) STRICT;
   CREATE TABLE listeners (event TEXT NOT NULL, run TEXT NOT NULL, PRIMARY KEY (event, run)) STRICT, WITHOUT ROWID;
   CREATE INDEX listeners_by_run ON listeners (run);
   CREATE TABLE events (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, body TEXT NOT NULL) STRICT;`,

  // `after_entry` places an event among the entries. An older event is placed by its time.
  `ALTER TABLE events ADD COLUMN after_entry INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE events ADD COLUMN consumed INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE events ADD COLUMN call TEXT;
   CREATE TABLE times (at, entry, PRIMARY KEY (at, entry)) WITHOUT ROWID;
   INSERT OR IGNORE INTO times
     SELECT body ->> 'at', rowid FROM entries WHERE EXISTS (SELECT 1 FROM events) AND json_valid(body);
   UPDATE events SET after_entry = coalesce((
     SELECT entry FROM times WHERE at <= round(unixepoch(events.body ->> 'at', 'subsec') * 1000)
     ORDER BY at DESC, entry DESC LIMIT 1
   ), 0) WHERE json_valid(body);
   DROP TABLE times;`,

  // The deadlines of older runs are known only to their entries, so each is looked at once. Not so one that
  // was interrupted on purpose, or its parent.
  `ALTER TABLE runs ADD COLUMN wake_at INTEGER;
   ALTER TABLE runs ADD COLUMN chain TEXT;
   CREATE INDEX wakes ON runs (wake_at) WHERE wake_at IS NOT NULL;
   UPDATE runs SET wake_at = 0 WHERE owner IS NOT NULL OR (status = 'waiting' AND id NOT IN (
     SELECT parent FROM runs WHERE status = 'running' AND owner IS NULL AND parent IS NOT NULL
   ));
   CREATE TABLE triggers (
     file TEXT PRIMARY KEY, event TEXT, since INTEGER, next_at INTEGER, bundle TEXT, body TEXT NOT NULL
   ) STRICT;
   CREATE INDEX triggers_by_event ON triggers (event) WHERE event IS NOT NULL;
   CREATE TABLE firings (
     n INTEGER PRIMARY KEY, run TEXT NOT NULL UNIQUE, file TEXT NOT NULL, bundle TEXT NOT NULL, event TEXT NOT NULL
   ) STRICT;
   CREATE TABLE keepers (owner TEXT PRIMARY KEY) STRICT;`,

  // For pruning. `uses` says which run holds which payload, and what is left of that once the run has let go. Through
  // the trigger it also learns of what a process of an earlier version is still writing.
  `CREATE TABLE uses (
     run INTEGER NOT NULL, hash TEXT NOT NULL, field TEXT NOT NULL, remnant TEXT, PRIMARY KEY (run, hash, field)
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX uses_by_hash ON uses (hash) WHERE remnant IS NULL;
   CREATE VIEW refs AS
     SELECT entries.rowid AS entry, run, ref.value AS hash, ref.key AS field
     FROM entries, json_each(iif(json_valid(body), json_insert(body -> 'decisions', '$[#]', body -> 'fact'), '[]')) AS part,
       json_each(iif(part.type = 'object', part.value, '{}'), '$.refs') AS ref
     WHERE instr(body, '"refs":');
   INSERT OR IGNORE INTO uses (run, hash, field) SELECT run, hash, field FROM refs;
   CREATE TRIGGER note_uses AFTER INSERT ON entries WHEN instr(new.body, '"refs":') BEGIN
     INSERT OR IGNORE INTO uses (run, hash, field) SELECT run, hash, field FROM refs WHERE entry = new.rowid;
   END;
   ALTER TABLE runs ADD COLUMN erased_at INTEGER;
   CREATE INDEX roots_by_end ON runs (erased_at IS NULL, ended_at) WHERE parent IS NULL;
   CREATE INDEX forks ON entries (run) WHERE seq = 1 AND instr(body, '"fork":');
   CREATE TABLE pruned (id TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
   ALTER TABLE events ADD COLUMN stored_at INTEGER;
   UPDATE events SET stored_at = round(unixepoch(body ->> 'at', 'subsec') * 1000) WHERE json_valid(body);
   CREATE INDEX events_by_age ON events (stored_at) WHERE stored_at IS NOT NULL;`,
  // A firing that a breaker holds back follows its file, so that a repair reaches it.
  'ALTER TABLE firings ADD COLUMN held INTEGER NOT NULL DEFAULT 0;',
  // Trees of runs that came from a backup. A restore makes the table itself, in a journal of any version.
  'CREATE TABLE IF NOT EXISTS holds (run TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;',
];

const POSTGRES = [
  `CREATE FUNCTION instr(TEXT, TEXT) RETURNS BOOLEAN IMMUTABLE LANGUAGE sql AS 'SELECT strpos($1, $2) > 0';
   CREATE TABLE runs (
     n ${ROW_NUMBER} PRIMARY KEY, id ${TEXT} NOT NULL UNIQUE, name ${TEXT} NOT NULL, parent ${TEXT},
     concurrency_key ${TEXT}, status TEXT NOT NULL, started_at BIGINT NOT NULL, ended_at BIGINT,
     length BIGINT NOT NULL DEFAULT 0, hash TEXT NOT NULL DEFAULT '', fence BIGINT NOT NULL, owner TEXT,
     lease_until BIGINT, wake_at BIGINT, chain TEXT, erased_at BIGINT
   );
   CREATE INDEX queue ON runs (concurrency_key, n) WHERE concurrency_key IS NOT NULL AND ended_at IS NULL;
   CREATE INDEX wakes ON runs (wake_at) WHERE wake_at IS NOT NULL;
   CREATE INDEX roots_by_end ON runs ((erased_at IS NULL), ended_at, n) WHERE parent IS NULL;
   CREATE TABLE entries (
     rowid ${ROW_NUMBER} UNIQUE, run BIGINT, seq BIGINT, hash TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, seq)
   );
   CREATE INDEX forks ON entries (run) WHERE seq = 1 AND instr(body, '"fork":');
   CREATE TABLE payloads (hash ${TEXT} PRIMARY KEY, body TEXT NOT NULL);
   CREATE TABLE uses (run BIGINT, hash ${TEXT}, field ${TEXT}, remnant TEXT, PRIMARY KEY (run, hash, field));
   CREATE INDEX uses_by_hash ON uses (hash) WHERE remnant IS NULL;
   CREATE TABLE inbox (
     n ${ROW_NUMBER} PRIMARY KEY, run ${TEXT} NOT NULL, id ${TEXT} NOT NULL, body TEXT NOT NULL, UNIQUE (run, id)
   );
   CREATE TABLE listeners (event ${TEXT}, run ${TEXT}, PRIMARY KEY (event, run));
   CREATE INDEX listeners_by_run ON listeners (run);
   CREATE TABLE events (
     n ${ROW_NUMBER} PRIMARY KEY, id ${TEXT} NOT NULL UNIQUE, body TEXT NOT NULL, after_entry BIGINT NOT NULL,
     consumed BIGINT NOT NULL, call TEXT, stored_at BIGINT
   );
   CREATE INDEX events_by_age ON events (stored_at, n) WHERE stored_at IS NOT NULL;
   CREATE TABLE triggers (
     file ${TEXT} PRIMARY KEY, event ${TEXT}, since BIGINT, next_at BIGINT, bundle ${TEXT}, body TEXT NOT NULL
   );
   CREATE TABLE firings (
     n ${ROW_NUMBER} PRIMARY KEY, run ${TEXT} NOT NULL UNIQUE, file ${TEXT} NOT NULL, bundle ${TEXT} NOT NULL,
     event TEXT NOT NULL, held BIGINT NOT NULL DEFAULT 0
   );
   CREATE TABLE holds (run ${TEXT} PRIMARY KEY);
   CREATE TABLE keepers (owner ${TEXT} PRIMARY KEY);
   CREATE TABLE pruned (id ${TEXT} PRIMARY KEY, at BIGINT NOT NULL);`,
];

export const JOURNAL: SharedStore = {
  name: 'journal',
  path: 'spine/journal.db',
  sqlite: SQLITE,
  postgres: POSTGRES,
};
