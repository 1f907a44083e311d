-- Triggers see the right rows, wherever those are
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int, n int, body text);
CREATE TABLE audit (event text, old_id int, new_id int, is_right boolean);
CREATE VIEW events AS
	SELECT event, count(*), sum(old_id) AS old_ids, sum(new_id) AS new_ids, bool_and(is_right) FROM audit GROUP BY 1 ORDER BY 1;

CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	NEW.body = 'row ' || NEW.id;
	RETURN CASE WHEN NEW.id % 100 > 0 THEN NEW END;
END $$;
CREATE FUNCTION note_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO audit VALUES (TG_NAME || ' ' || TG_OP, OLD.id, NEW.id,
		coalesce(OLD.body = 'row ' || OLD.id, OLD.id IS NULL) AND coalesce(NEW.body = 'row ' || NEW.id, NEW.id IS NULL));
	RETURN OLD;
END $$;
CREATE FUNCTION note_all() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO audit SELECT 'statement ' || TG_OP, NULL, sum(id), bool_and(body = 'row ' || id) AND
		count(*) = (SELECT count(*) FROM t WHERE id IN (SELECT id FROM changed)) FROM changed;
	RETURN NULL;
END $$;
CREATE TRIGGER fill BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION fill();
CREATE TRIGGER before BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION note_row();
CREATE TRIGGER after AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note_row();
CREATE CONSTRAINT TRIGGER deferred AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note_row();
CREATE TRIGGER inserted AFTER INSERT ON t REFERENCING NEW TABLE changed EXECUTE FUNCTION note_all();
CREATE TRIGGER updated AFTER UPDATE ON t REFERENCING NEW TABLE changed EXECUTE FUNCTION note_all();

INSERT INTO t SELECT generate_series(1, 450);
TABLE events;
TRUNCATE audit;
BEGIN;
UPDATE t SET id = id + 1000 WHERE id % 2 = 1;
DELETE FROM t WHERE id > 1200 OR id < 50;
COMMIT;
TABLE events;

-- COPY inserts in batches when no BEFORE trigger is in the way.
TRUNCATE t, audit;
DROP TRIGGER fill ON t;
COPY t (id, body) FROM PROGRAM $$seq 1 2550 | sed 's/.*/&,row &/'$$ (FORMAT csv);
TABLE events;

-- A deferred trigger gets the version that was inserted.
TRUNCATE t, audit;
BEGIN;
INSERT INTO t SELECT g, 0, 'row ' || g FROM generate_series(1, 250) g;
DELETE FROM t;
COMMIT;
SELECT * FROM events WHERE event ~ 'deferred';

-- A trigger changes the row that its statement is about to change.
CREATE TABLE own AS SELECT g AS id, 0 AS n FROM generate_series(1, 250) g;
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE own SET n = 1 WHERE id = OLD.id; RETURN OLD; END';
CREATE TRIGGER meddle BEFORE DELETE ON own FOR EACH ROW EXECUTE FUNCTION meddle();
DELETE FROM own WHERE id = 200;

CREATE TRIGGER quiet BEFORE UPDATE ON own FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
WITH updated AS (UPDATE own SET n = id / 249 RETURNING id) SELECT count(*) FROM updated;

\set ECHO none
\i sql/include/end.sql
