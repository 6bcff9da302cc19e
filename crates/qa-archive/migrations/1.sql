-- Format 1. A released migration never changes: add the next one instead.
-- docs/reference/archive.md describes every column.

CREATE TABLE runs (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  uid          TEXT NOT NULL UNIQUE,
  started_at   TEXT NOT NULL,
  label        TEXT,
  coderef      TEXT,
  seed         INTEGER,
  host         TEXT,
  framework    TEXT,
  environment  INTEGER NOT NULL REFERENCES documents,
  settings     INTEGER NOT NULL REFERENCES documents,
  planned      INTEGER,
  jobs         INTEGER,
  -- These grow while the run goes on.
  events       INTEGER NOT NULL DEFAULT 0,
  seconds      REAL NOT NULL DEFAULT 0,
  total        INTEGER NOT NULL DEFAULT 0,
  pass         INTEGER NOT NULL DEFAULT 0,
  fail         INTEGER NOT NULL DEFAULT 0,
  error        INTEGER NOT NULL DEFAULT 0,
  omit         INTEGER NOT NULL DEFAULT 0,
  todo         INTEGER NOT NULL DEFAULT 0,
  flaky        INTEGER NOT NULL DEFAULT 0,
  -- A run is 'cut' until its end is written, so a kill needs no cleaning up.
  ending       TEXT NOT NULL DEFAULT 'cut',
  not_run      INTEGER,
  exit_code    INTEGER,
  code_changed INTEGER,
  rerun        TEXT,
  -- How many of its first rounds are evidence. NULL means all.
  evidence_rounds INTEGER
) STRICT;
CREATE INDEX runs_by_start ON runs (started_at);

CREATE TABLE tests (
  id          INTEGER PRIMARY KEY,
  key         TEXT NOT NULL UNIQUE,
  description INTEGER REFERENCES descriptions,
  typical_us  INTEGER
) STRICT;

CREATE TABLE descriptions (
  id       INTEGER PRIMARY KEY,
  digest   INTEGER NOT NULL UNIQUE,
  test     INTEGER NOT NULL REFERENCES tests,
  rerun_id TEXT NOT NULL,
  kind     TEXT NOT NULL,
  name     TEXT NOT NULL,
  groups   TEXT NOT NULL,
  label    TEXT NOT NULL,
  file     TEXT,
  line     INTEGER
) STRICT;

-- There is no index by test: it would make each run write to pages all over the file.
CREATE TABLE attempts (
  run         INTEGER NOT NULL REFERENCES runs,
  seq         INTEGER NOT NULL,
  test        INTEGER NOT NULL REFERENCES tests,
  description INTEGER NOT NULL REFERENCES descriptions,
  round       INTEGER NOT NULL,
  retried     INTEGER NOT NULL,
  status      INTEGER NOT NULL REFERENCES statuses,
  start_us    INTEGER NOT NULL,
  duration_us INTEGER NOT NULL,
  worker      INTEGER,
  process     INTEGER,
  position    INTEGER,
  fingerprint INTEGER REFERENCES fingerprints,
  detail      INTEGER REFERENCES documents,
  PRIMARY KEY (run, seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX failed_attempts ON attempts (run, seq, test, round, retried, fingerprint)
  WHERE fingerprint IS NOT NULL;

CREATE TABLE statuses (id INTEGER PRIMARY KEY, name TEXT NOT NULL) STRICT;
INSERT INTO statuses VALUES (0, 'pass'), (1, 'fail'), (2, 'error'), (3, 'omit'), (4, 'todo');

CREATE TABLE fingerprints (
  id      INTEGER PRIMARY KEY,
  digest  TEXT NOT NULL UNIQUE,
  class   TEXT NOT NULL,
  source  TEXT,
  message TEXT NOT NULL
) STRICT;

CREATE TABLE processes (
  run         INTEGER NOT NULL REFERENCES runs,
  seq         INTEGER NOT NULL,
  process     INTEGER NOT NULL,
  worker      INTEGER NOT NULL,
  seed        INTEGER NOT NULL,
  warmed_like INTEGER,
  warmup      INTEGER REFERENCES documents,
  PRIMARY KEY (run, seq)
) STRICT, WITHOUT ROWID;

CREATE TABLE notes (
  run  INTEGER NOT NULL REFERENCES runs,
  seq  INTEGER NOT NULL,
  kind TEXT NOT NULL,
  text INTEGER NOT NULL REFERENCES documents,
  PRIMARY KEY (run, seq)
) STRICT, WITHOUT ROWID;

-- Whatever is long and tends to recur is kept once.
CREATE TABLE documents (
  id     INTEGER PRIMARY KEY,
  digest INTEGER NOT NULL UNIQUE,
  json   TEXT NOT NULL
) STRICT;

-- Which tests passed in a finished run, packed, so that analysis need not read the passing attempts.
CREATE TABLE passes (
  run   INTEGER NOT NULL REFERENCES runs,
  round INTEGER NOT NULL,
  tests BLOB NOT NULL,
  PRIMARY KEY (run, round)
) STRICT;

CREATE TABLE diagnoses (
  test    INTEGER PRIMARY KEY REFERENCES tests,
  made_at TEXT NOT NULL,
  cause   TEXT NOT NULL,
  json    TEXT NOT NULL
) STRICT;

-- Which tests ran which lines, for each run with --coverage that still has the last word on some test.
CREATE TABLE coverage_maps (
  id        INTEGER PRIMARY KEY,
  made_at   TEXT NOT NULL,
  framework TEXT NOT NULL,
  map       BLOB NOT NULL
) STRICT;

CREATE VIEW results AS
SELECT a.run, r.started_at, r.label AS suite_label, r.coderef, a.seq,
       t.key, d.rerun_id AS id, d.kind, d.name, d.file, d.line,
       a.round, a.retried, s.name AS status, a.start_us / 1e6 AS start, a.duration_us / 1e6 AS duration,
       a.worker, a.process, a.position, f.digest AS fingerprint,
       json_extract(x.json, '$.exception.class') AS class,
       json_extract(x.json, '$.exception.message') AS message,
       json_extract(x.json, '$.stdout') AS stdout,
       json_extract(x.json, '$.stderr') AS stderr
FROM attempts a
JOIN runs r ON r.id = a.run
JOIN tests t ON t.id = a.test
JOIN descriptions d ON d.id = a.description
JOIN statuses s ON s.id = a.status
LEFT JOIN fingerprints f ON f.id = a.fingerprint
LEFT JOIN documents x ON x.id = a.detail;
