-- Turns version 1, in schema.sql, into version 2. A new state is made by running both.

-- On a console, an agent's key is "AGENT on SENSOR". The first part has no space.
ALTER TABLE findings ADD COLUMN sensor TEXT
    AS (iif(instr(agent, ' on '), substr(agent, instr(agent, ' on ') + 4), NULL));
ALTER TABLE incidents ADD COLUMN sensor TEXT
    AS (iif(instr(agent, ' on '), substr(agent, instr(agent, ' on ') + 4), NULL));
ALTER TABLE agents ADD COLUMN sensor TEXT
    AS (iif(instr(key, ' on '), substr(key, instr(key, ' on ') + 4), NULL));
CREATE INDEX findings_by_sensor ON findings (sensor, level, time, number, address, rule)
    WHERE sensor IS NOT NULL;

-- `health` is the latest announcement, as JSON; NULL if only findings tell of the sensor.
CREATE TABLE sensors (name TEXT PRIMARY KEY, version TEXT, health TEXT, stored INTEGER);
-- How far a console has read: the id of an entry, and how many the stream had had up to it.
CREATE TABLE bookmarks (stream TEXT PRIMARY KEY, id TEXT, position INTEGER);

-- Statuses count from 0 for open; see triage.h. `urgency` orders the list of incidents: those that
-- are open or being investigated first, and then by rank.
ALTER TABLE incidents ADD COLUMN status INTEGER DEFAULT 0;
ALTER TABLE incidents ADD COLUMN owner TEXT;
ALTER TABLE incidents ADD COLUMN is_triaged INTEGER DEFAULT 0;
ALTER TABLE incidents ADD COLUMN urgency INTEGER AS (128 * (status < 2) + 8 * rank + 7 - status);
CREATE INDEX incidents_by_urgency ON incidents (urgency, last, number, first);
CREATE INDEX agents_incidents ON incidents (agent, urgency, last, number, first);
CREATE INDEX sensors_incidents ON incidents (sensor, urgency, last, number, first)
    WHERE sensor IS NOT NULL;
DROP INDEX incidents_by_agent;
CREATE INDEX incidents_by_agent ON incidents (agent, rank);

-- Each row is one change, and is NULL where that changed nothing.
CREATE TABLE triage (
    incident TEXT, time INTEGER, status INTEGER, owner TEXT, note TEXT, UNIQUE (incident, time)
);

CREATE TRIGGER triage_added AFTER INSERT ON triage
BEGIN
    UPDATE incidents
    SET status = ifnull(new.status, status), owner = ifnull(new.owner, owner), is_triaged = 1
    WHERE id = new.incident;
    DELETE FROM triage WHERE incident = new.incident AND time <=
        (SELECT time FROM triage WHERE incident = new.incident ORDER BY time DESC LIMIT 1 OFFSET 200);
END;

CREATE TRIGGER incident_grew AFTER UPDATE OF rank ON incidents
WHEN new.rank > old.rank AND old.status >= 2
BEGIN
    INSERT INTO triage
    SELECT new.id, max(max(time) + 1, (julianday() - 2440587.5) * 86400e6 / 1 | 0), 0, NULL,
           'Reopened, since it has grown graver.'
    FROM triage WHERE incident = new.id;
END;

-- For the webhook: the rank at an incident's latest notice, and the incidents that are due one.
ALTER TABLE incidents ADD COLUMN told INTEGER DEFAULT -1;
CREATE TABLE news (incident TEXT PRIMARY KEY, stored INTEGER);

CREATE TRIGGER incident_forgotten AFTER DELETE ON incidents
BEGIN
    DELETE FROM triage WHERE incident = old.id;
    DELETE FROM news WHERE incident = old.id;
END;

-- What is shared is known by its path too.
UPDATE visits SET place = place || ' ' || path WHERE kind = 6;

-- A search finds a leak by its receiver's address and its origin's path too.
INSERT INTO search (search, rowid, shown)
SELECT 'delete', number, shown FROM findings JOIN texts USING (number) WHERE rank >= 4;
UPDATE texts
SET shown = shown || char(10) || lower(ifnull(json ->> '$.egret.target', '') || char(10) ||
                                       ifnull(json ->> '$.egret.chain.origin_path', ''))
FROM findings JOIN records USING (number)
WHERE findings.number = texts.number AND rank >= 4 AND json_valid(json);
INSERT INTO search (rowid, shown)
SELECT number, shown FROM findings JOIN texts USING (number) WHERE rank >= 4;
