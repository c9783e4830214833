-- The state, version 1; version_2.sql adds to it.
-- Times are microseconds since 1970: `stored` by the wall clock, all others by the packets'.
-- Levels count from 0 for low. A rank is 4 * verdict + level; see rank.h.

-- The key of the hashes in `accounts` and `contacts`.
CREATE TABLE hash_key (key INTEGER NOT NULL);

-- A finding is in three tables, so that filters and searches do not have to read its JSON.
CREATE TABLE findings (
    number INTEGER PRIMARY KEY AUTOINCREMENT, -- in order of arrival
    fingerprint INTEGER UNIQUE,
    incident INTEGER, rank INTEGER, level INTEGER, time INTEGER,
    rule TEXT, agent TEXT, address BLOB, stored INTEGER
);
CREATE TABLE texts (number INTEGER PRIMARY KEY, shown TEXT);
CREATE TABLE records (number INTEGER PRIMARY KEY, json TEXT);

-- Each answers its filters alone, with one range of times for each level.
CREATE INDEX findings_by_level ON findings (level, time, number, address);
CREATE INDEX findings_by_rule ON findings (rule, level, time, number, address);
CREATE INDEX findings_by_agent ON findings (agent, level, time, number, address, rule);
CREATE INDEX findings_by_incident ON findings (incident, rank DESC);

-- Filled and emptied in bulk, which is many times faster than by a trigger.
CREATE VIRTUAL TABLE search USING fts5 (
    shown, content = texts, content_rowid = number, columnsize = 0,
    tokenize = 'trigram case_sensitive 1'
);

CREATE TABLE incidents (
    number INTEGER PRIMARY KEY,
    id TEXT UNIQUE, agent TEXT,
    rank INTEGER, -- that of its gravest finding
    first INTEGER, last INTEGER, findings INTEGER
);
CREATE INDEX incidents_by_rank ON incidents (rank, last, number, first);
CREATE INDEX incidents_by_agent ON incidents (agent, rank, last, number, first);

CREATE TABLE agents (
    key TEXT PRIMARY KEY, name TEXT, address BLOB, last INTEGER,
    rank INTEGER DEFAULT -1 -- that of its gravest incident
) WITHOUT ROWID;
CREATE INDEX agents_by_rank ON agents (rank, last);

-- `held`: findings in incidents of this rank. `removed`: findings of it that are not kept.
CREATE TABLE tally (rank INTEGER PRIMARY KEY, held INTEGER DEFAULT 0, removed INTEGER DEFAULT 0);
WITH RECURSIVE ranks (rank) AS (SELECT 0 UNION ALL SELECT rank + 1 FROM ranks WHERE rank < 15)
INSERT INTO tally (rank) SELECT rank FROM ranks;

-- Where agents have been. `place` is the name or the address that a target is known by.
CREATE TABLE visits (
    agent TEXT, address BLOB, kind INTEGER, place TEXT, port INTEGER, origin TEXT,
    ip TEXT, name TEXT, path TEXT, is_allowed INTEGER, count INTEGER,
    first INTEGER, last INTEGER, run INTEGER, stored INTEGER,
    UNIQUE (agent, kind, place, port, origin, address)
);
CREATE INDEX visits_by_address ON visits (address);
CREATE INDEX visits_by_kind ON visits (kind, last);
CREATE INDEX visits_by_age ON visits (stored);

CREATE TABLE accounts (
    agent INTEGER, hash INTEGER, site INTEGER, first INTEGER, last INTEGER, own_since INTEGER,
    is_first INTEGER, is_on_trial INTEGER, stored INTEGER,
    UNIQUE (agent, hash)
);
CREATE INDEX accounts_by_age ON accounts (stored);
CREATE TABLE contacts (hash INTEGER PRIMARY KEY, first INTEGER, last INTEGER, stored INTEGER);
CREATE INDEX contacts_by_age ON contacts (stored);

-- Findings go in through this view. One that is there already is left out.
CREATE VIEW whole_findings AS
SELECT fingerprint, incidents.id AS incident, findings.rank, time, rule, findings.agent,
       agents.name, findings.address, stored, shown, json, findings.number
FROM findings JOIN incidents ON incidents.number = incident JOIN agents ON key = findings.agent
JOIN texts ON texts.number = findings.number JOIN records ON records.number = findings.number;

CREATE TRIGGER finding_added INSTEAD OF INSERT ON whole_findings
WHEN NOT EXISTS (SELECT 1 FROM findings WHERE fingerprint = new.fingerprint)
BEGIN
    INSERT INTO agents (key, name, address, last)
    VALUES (new.agent, new.name, new.address, new.time)
    ON CONFLICT DO UPDATE
    SET name = iif(new.name = '', name, new.name), address = new.address, last = new.time
    WHERE new.time >= last;
    INSERT INTO incidents (id, agent, rank, first, last, findings)
    VALUES (new.incident, new.agent, new.rank, new.time, new.time, 1)
    ON CONFLICT DO UPDATE
    SET rank = max(rank, new.rank), first = min(first, new.time), last = max(last, new.time),
        findings = findings + 1;
    INSERT INTO findings (fingerprint, incident, rank, level, time, rule, agent, address, stored)
    VALUES (new.fingerprint, (SELECT number FROM incidents WHERE id = new.incident), new.rank,
            new.rank % 4, new.time, new.rule, new.agent, new.address, new.stored);
    INSERT INTO texts VALUES (last_insert_rowid(), new.shown);
    INSERT INTO records VALUES (last_insert_rowid(), new.json);
END;

CREATE TRIGGER finding_removed AFTER DELETE ON findings
BEGIN
    DELETE FROM texts WHERE number = old.number;
    DELETE FROM records WHERE number = old.number;
    UPDATE tally SET removed = removed + 1 WHERE rank = old.rank;
    DELETE FROM incidents WHERE number = old.incident AND findings = 1;
    UPDATE incidents
    SET findings = findings - 1,
        rank = (SELECT max(rank) FROM findings WHERE incident = old.incident)
    WHERE number = old.incident;
END;

CREATE TRIGGER incident_added AFTER INSERT ON incidents
BEGIN
    UPDATE tally SET held = held + new.findings WHERE rank = new.rank;
    UPDATE agents SET rank = new.rank WHERE key = new.agent AND rank < new.rank;
END;

CREATE TRIGGER incident_changed AFTER UPDATE ON incidents
BEGIN
    UPDATE tally SET held = held - old.findings WHERE rank = old.rank;
    UPDATE tally SET held = held + new.findings WHERE rank = new.rank;
    UPDATE agents SET rank = (SELECT max(rank) FROM incidents WHERE agent = new.agent)
    WHERE key = new.agent AND new.rank != old.rank;
END;

CREATE TRIGGER incident_removed AFTER DELETE ON incidents
BEGIN
    UPDATE tally SET held = held - old.findings WHERE rank = old.rank;
    UPDATE agents SET rank = ifnull((SELECT max(rank) FROM incidents WHERE agent = old.agent), -1)
    WHERE key = old.agent;
    DELETE FROM agents WHERE key = old.agent AND rank < 0
    AND NOT EXISTS (SELECT 1 FROM visits WHERE agent = old.agent);
END;

-- Visits go in through this view. Those in a time that an earlier run has counted are left out, so
-- that reading a capture again changes nothing.
CREATE VIEW whole_visits AS
SELECT visits.*, agents.name AS agent_name FROM visits JOIN agents ON key = agent;

CREATE TRIGGER visit_added INSTEAD OF INSERT ON whole_visits
BEGIN
    INSERT INTO agents (key, name, address, last)
    VALUES (new.agent, new.agent_name, new.address, new.last)
    ON CONFLICT DO UPDATE
    SET name = iif(new.agent_name = '', name, new.agent_name), address = new.address,
        last = new.last
    WHERE new.last >= last;
    INSERT INTO visits
    VALUES (new.agent, new.address, new.kind, new.place, new.port, new.origin, new.ip, new.name,
            new.path, new.is_allowed, new.count, new.first, new.last, new.run, new.stored)
    ON CONFLICT DO UPDATE
    SET ip = new.ip, name = new.name, path = new.path, count = count + new.count,
        is_allowed = new.is_allowed AND (is_allowed OR run != new.run),
        first = min(first, new.first), last = max(last, new.last), run = new.run,
        stored = new.stored
    WHERE run = new.run OR new.last NOT BETWEEN first AND last;
END;

CREATE TRIGGER visit_removed AFTER DELETE ON visits
BEGIN
    DELETE FROM agents WHERE key = old.agent AND rank < 0
    AND NOT EXISTS (SELECT 1 FROM visits WHERE agent = old.agent);
END;
