-- Record format 2. docs/record.md describes it for people who query it. Format 1 lacks the table
-- "account", the flag 1024 (EVENT_REAL_RESULT), the views' column "predicted", the columns "sent",
-- "received" and "output", and the columns of "change" from "hash" on.
--
-- Text that came from the command is stored as printable UTF-8: a backslash is doubled, and other
-- bytes are \n, \t, \r or \xNN. Times are microseconds; an event's counts from the session's start.

CREATE TABLE session (
	id               TEXT NOT NULL,
	mode             TEXT NOT NULL,    -- record, learn, run or dry-run
	command          TEXT NOT NULL,
	cwd              TEXT,
	home             TEXT NOT NULL,
	project          TEXT,
	state_folder     TEXT NOT NULL,
	config_folder    TEXT NOT NULL,
	profile          TEXT,
	secret_variables TEXT NOT NULL,    -- their names only
	kernel           TEXT NOT NULL,
	began            INTEGER NOT NULL, -- since 1970
	ended            INTEGER,          -- when the command did
	status           INTEGER,
	closed           INTEGER NOT NULL,
	keeps_copies     INTEGER NOT NULL,
	gaps             INTEGER NOT NULL  -- calls that could not be seen into
);

-- Paths and other texts, stored once for as long as the writer remembers them.
CREATE TABLE string (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE op (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
INSERT INTO op VALUES (0, 'read'), (1, 'list'), (2, 'write'), (3, 'create'), (4, 'delete'),
	(5, 'rename'), (6, 'link'), (7, 'attr'), (8, 'exec'), (9, 'connect'), (10, 'listen'),
	(11, 'dns'), (12, 'other');

CREATE TABLE process (
	id     INTEGER PRIMARY KEY, -- unlike a pid, never reused
	parent INTEGER REFERENCES process,
	pid    INTEGER NOT NULL
);

-- One row for each attempt to exec.
CREATE TABLE program (
	id      INTEGER PRIMARY KEY,
	process INTEGER NOT NULL REFERENCES process,
	parent  INTEGER REFERENCES program,
	time    INTEGER NOT NULL,
	exe     INTEGER REFERENCES string,
	argv    INTEGER REFERENCES string,
	name    INTEGER REFERENCES string, -- what people call it: npm, not node
	started INTEGER, -- 1 seen running, 0 failed, NULL ended before any call that we see
	output  INTEGER REFERENCES string -- the file that is its stdout, if the command itself started it
);

CREATE TABLE event (
	seq      INTEGER PRIMARY KEY,
	time     INTEGER NOT NULL,
	process  INTEGER REFERENCES process,
	program  INTEGER REFERENCES program,
	op       INTEGER NOT NULL REFERENCES op,
	verdict  INTEGER NOT NULL,           -- 0 allow, 1 deny, 2 would-deny
	result   INTEGER,                    -- 0 or an errno; NULL if unknown
	flags    INTEGER NOT NULL,           -- enum event_flag
	call     INTEGER REFERENCES string,
	path     INTEGER REFERENCES string,
	raw_path INTEGER REFERENCES string,  -- 0 if it is the same as path
	links    INTEGER REFERENCES string
);

-- What few events have.
CREATE TABLE event_extra (
	seq      INTEGER PRIMARY KEY REFERENCES event,
	started  INTEGER REFERENCES program,
	port     INTEGER,
	new_path INTEGER REFERENCES string,
	addr     INTEGER REFERENCES string,
	host     INTEGER REFERENCES string,
	detail   INTEGER REFERENCES string,
	missing  INTEGER REFERENCES string,
	reason   INTEGER REFERENCES string,
	sent     INTEGER, -- bytes, in a connection that the relay carried
	received INTEGER
);

CREATE TABLE finding (
	id       INTEGER PRIMARY KEY,
	rule     TEXT NOT NULL,
	severity INTEGER NOT NULL, -- 0 info, 1 low, 2 medium, 3 high
	summary  INTEGER REFERENCES string,
	no_stack INTEGER REFERENCES string
);

-- A finding's evidence, in order.
CREATE TABLE step (
	finding INTEGER NOT NULL REFERENCES finding,
	seq     INTEGER NOT NULL REFERENCES event,
	note    INTEGER REFERENCES string
);

-- A finding's stack, innermost first.
CREATE TABLE frame (
	finding  INTEGER NOT NULL REFERENCES finding,
	function INTEGER REFERENCES string,
	module   INTEGER REFERENCES string,
	offset   INTEGER NOT NULL
);

-- Each edit of a path in the project has two rows: how it was before, and how it was after. A
-- directory that moves within the project is an edit at each end, with none for what is in it.
CREATE TABLE change (
	id       INTEGER NOT NULL,
	after    INTEGER NOT NULL,
	path     INTEGER REFERENCES string, -- from the project; only in the row for before
	mode     INTEGER NOT NULL,          -- with the type; 0 if there was nothing
	size     INTEGER NOT NULL,
	inode    INTEGER NOT NULL,
	modified INTEGER NOT NULL,
	target   INTEGER REFERENCES string,
	stored   INTEGER NOT NULL,          -- the content is RECORD-files/HASH; in format 1, ID or ID.after
	why_not  INTEGER REFERENCES string,
	hash     TEXT,                      -- BLAKE2b-256, in hex
	xattrs   INTEGER REFERENCES string, -- names and values in base64
	flags    INTEGER NOT NULL,          -- enum change_flag
	time     INTEGER,                   -- this and the rest: only in the row for before
	program  INTEGER REFERENCES program,
	source   INTEGER,                   -- the id at the other end of a rename
	part_of  INTEGER,                   -- the id of a directory that enters or leaves the project
	process  INTEGER REFERENCES process
);

-- The agent's own account of what it was asked and did, from its transcript. Nothing here was seen
-- by us.
CREATE TABLE account (
	kind    INTEGER NOT NULL,           -- 0 prompt, 1 tool call, 2 its result, 3 the rest is lost
	time    INTEGER NOT NULL,
	program INTEGER REFERENCES program, -- that writes the transcript
	call    INTEGER,                    -- the same number in a call and its results
	tool    INTEGER REFERENCES string,
	text    INTEGER REFERENCES string,  -- the prompt, or the call's input
	status  INTEGER,                    -- of a command
	failed  INTEGER NOT NULL
);

CREATE VIEW findings AS
SELECT id, rule,
	CASE severity WHEN 0 THEN 'info' WHEN 1 THEN 'low' WHEN 2 THEN 'medium' ELSE 'high' END AS severity,
	(SELECT text FROM string WHERE string.id = summary) AS summary,
	(SELECT group_concat(seq) FROM step WHERE step.finding = finding.id) AS seqs
FROM finding;

CREATE VIEW programs AS
SELECT program.id, program.parent, process.pid,
	strftime('%Y-%m-%d %H:%M:%f', ((SELECT began FROM session) + time) / 1e6, 'unixepoch') AS time,
	(SELECT text FROM string WHERE id = exe) AS exe,
	(SELECT text FROM string WHERE id = argv) AS argv,
	started
FROM program JOIN process ON process.id = program.process;

CREATE VIEW events AS
SELECT seq,
	strftime('%Y-%m-%d %H:%M:%f', ((SELECT began FROM session) + time) / 1e6, 'unixepoch') AS time,
	(SELECT pid FROM process WHERE id = event.process) AS pid,
	(SELECT exe FROM programs WHERE id = event.program) AS exe,
	(SELECT name FROM op WHERE id = event.op) AS op,
	CASE verdict WHEN 0 THEN 'allow' WHEN 1 THEN 'deny' ELSE 'would-deny' END AS verdict,
	result,
	(SELECT text FROM string WHERE id = call) AS call,
	(SELECT text FROM string WHERE id = path) AS path,
	(SELECT text FROM string WHERE id = iif(raw_path = 0, path, raw_path)) AS raw_path,
	(SELECT text FROM string WHERE id = new_path) AS new_path,
	(SELECT argv FROM programs WHERE id = event_extra.started) AS argv,
	(SELECT text FROM string WHERE id = host) AS host,
	(SELECT text FROM string WHERE id = addr) AS addr,
	port,
	(SELECT text FROM string WHERE id = detail) AS detail,
	(SELECT text FROM string WHERE id = missing) AS missing,
	(SELECT text FROM string WHERE id = reason) AS reason,
	iif(result IS NULL, NULL, (flags & 1024) = 0) AS predicted,
	sent, received
FROM event LEFT JOIN event_extra USING (seq);

CREATE VIEW files AS
SELECT path, group_concat(DISTINCT op) AS ops, count(*) AS calls, min(seq) AS first_seq
FROM events WHERE path IS NOT NULL AND verdict != 'deny' AND coalesce(result, 0) = 0 GROUP BY path;

CREATE VIEW connections AS
SELECT host, coalesce(addr, path) AS addr, port, exe, verdict, count(*) AS calls,
	sum(sent) AS sent, sum(received) AS received
FROM events WHERE op = 'connect' GROUP BY 1, 2, 3, 4, 5;

CREATE VIEW refusals AS SELECT * FROM events WHERE verdict != 'allow';
