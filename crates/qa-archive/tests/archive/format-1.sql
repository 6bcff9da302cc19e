-- An archive as the first release wrote it. Every later release must open it, so it never changes.
PRAGMA journal_mode = WAL;
PRAGMA application_id = 1902199154;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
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
INSERT INTO runs VALUES(1,'0123abcd','2026-01-02T03:04:05.123456789Z','linux','c0ffee',-2,'ci-1','rspec',1,2,5,2,8,2.5,4,1,0,1,1,1,1,'failed_fast',1,1,1,'qa rspec spec/cart_spec.rb',NULL);
CREATE TABLE tests (
  id          INTEGER PRIMARY KEY,
  key         TEXT NOT NULL UNIQUE,
  description INTEGER REFERENCES descriptions,
  typical_us  INTEGER
) STRICT;
INSERT INTO tests VALUES(1,'adds',1,500000);
INSERT INTO tests VALUES(2,'loads',2,1234);
INSERT INTO tests VALUES(3,'waits',3,0);
INSERT INTO tests VALUES(4,'omitted',4,0);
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
INSERT INTO descriptions VALUES(1,-1378343027472073369,1,'adds','test','Cart#total adds','["Cart","#total"]','adds','spec/cart_spec.rb',4);
INSERT INTO descriptions VALUES(2,-8581196729105157182,2,'loads','load','loads','[]','loads',NULL,NULL);
INSERT INTO descriptions VALUES(3,-2149933008836201192,3,'waits','test','waits','[]','waits',NULL,NULL);
INSERT INTO descriptions VALUES(4,6634403249849454187,4,'omitted','test','omitted','[]','omitted',NULL,NULL);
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
INSERT INTO attempts VALUES(1,3,1,1,1,1,2,250000,1234,2,1,0,1,4);
INSERT INTO attempts VALUES(1,4,1,1,1,0,0,1500000,500000,2,2,7,NULL,NULL);
INSERT INTO attempts VALUES(1,6,2,2,0,0,2,250000,1234,NULL,NULL,NULL,1,4);
INSERT INTO attempts VALUES(1,7,3,3,0,0,4,0,0,NULL,NULL,NULL,NULL,6);
INSERT INTO attempts VALUES(1,8,4,4,0,0,3,0,0,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE statuses (id INTEGER PRIMARY KEY, name TEXT NOT NULL) STRICT;
INSERT INTO statuses VALUES(0,'pass');
INSERT INTO statuses VALUES(1,'fail');
INSERT INTO statuses VALUES(2,'error');
INSERT INTO statuses VALUES(3,'omit');
INSERT INTO statuses VALUES(4,'todo');
CREATE TABLE fingerprints (
  id      INTEGER PRIMARY KEY,
  digest  TEXT NOT NULL UNIQUE,
  class   TEXT NOT NULL,
  source  TEXT,
  message TEXT NOT NULL
) STRICT;
INSERT INTO fingerprints VALUES(1,'f00d','Cart::Empty','raise "süß"','it''s');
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
INSERT INTO processes VALUES(1,1,1,2,-1,NULL,3);
INSERT INTO processes VALUES(1,2,2,2,-1,1,NULL);
CREATE TABLE notes (
  run  INTEGER NOT NULL REFERENCES runs,
  seq  INTEGER NOT NULL,
  kind TEXT NOT NULL,
  text INTEGER NOT NULL REFERENCES documents,
  PRIMARY KEY (run, seq)
) STRICT, WITHOUT ROWID;
INSERT INTO notes VALUES(1,5,'stderr',5);
CREATE TABLE documents (
  id     INTEGER PRIMARY KEY,
  digest INTEGER NOT NULL UNIQUE,
  json   TEXT NOT NULL
) STRICT;
INSERT INTO documents VALUES(1,2729046366730138082,'{"ruby":"ruby 3.1.2","gems":{"rack":"3.0.0"},"database":"sqlite3"}');
INSERT INTO documents VALUES(2,-890127457844488508,'{"squash":"file"}');
INSERT INTO documents VALUES(3,6790514601900019608,'["json","set"]');
INSERT INTO documents VALUES(4,-2940237850523190210,'{"exception":{"class":"Cart::Empty","message":"it''s\u0000 empty\nvery","file":"lib/cart.rb","line":9,"source":"raise \"süß\"","snippet":{"first_line":8,"lines":["def total","  raise \"süß\""]},"backtrace":["lib/cart.rb:9:in ''total''"],"frames":[{"file":"lib/cart.rb","line":9,"method":"total","library":true,"snippet":{"first_line":8,"lines":["def total","  raise \"süß\""]},"locals":{"zebra":"1","apple":"\"two\""}}],"related":[{"relation":"cause","class":"IOError","message":"closed","file":null,"line":null,"source":null,"snippet":null,"backtrace":[],"frames":[],"related":[]}]},"stdout":"out\n","stderr":"err\n"}');
INSERT INTO documents VALUES(5,-6955988741281643082,'"a warning\n"');
INSERT INTO documents VALUES(6,-5127553245521223755,'{"exception":{"class":"","message":"later","file":null,"line":null,"source":null,"snippet":null,"backtrace":[],"frames":[],"related":[]}}');
CREATE TABLE passes (
  run   INTEGER NOT NULL REFERENCES runs,
  round INTEGER NOT NULL,
  tests BLOB NOT NULL,
  PRIMARY KEY (run, round)
) STRICT;
INSERT INTO passes VALUES(1,1,X'0101');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('runs',1);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX failed_attempts ON attempts (run, seq, test, round, retried, fingerprint)
  WHERE fingerprint IS NOT NULL;
CREATE TABLE diagnoses (
  test    INTEGER PRIMARY KEY REFERENCES tests,
  made_at TEXT NOT NULL,
  cause   TEXT NOT NULL,
  json    TEXT NOT NULL
) STRICT;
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
COMMIT;
