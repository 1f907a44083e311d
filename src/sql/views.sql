-- The views below are the interface to these.
CREATE FUNCTION table_info(regclass, OUT live_rows bigint, OUT log_rows bigint, OUT dead_rows bigint,
						   OUT tablets bigint, OUT sorted_runs bigint, OUT file_bytes bigint,
						   OUT needs_compaction boolean)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_table_info' LANGUAGE c STRICT ROWS 1;
CREATE FUNCTION option_info(regclass, OUT order_by text, OUT bloom text, OUT compression text,
							OUT auto_compact boolean)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_option_info' LANGUAGE c STRICT ROWS 1;
CREATE FUNCTION status_info(regclass, OUT compactions bigint, OUT compacted_rows bigint,
							OUT last_compaction timestamptz, OUT last_error text, OUT last_error_at timestamptz)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_status_info' LANGUAGE c STRICT ROWS 1;
CREATE FUNCTION tablet_info(regclass, OUT tablet_id bigint, OUT stored_rows bigint, OUT dead_rows bigint,
							OUT bytes bigint, OUT raw_bytes bigint)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_tablet_info' LANGUAGE c STRICT ROWS 10;
CREATE FUNCTION chunk_info(regclass, OUT tablet_id bigint, OUT attnum smallint, OUT encoding text,
						   OUT bytes bigint, OUT raw_bytes bigint, OUT bloom_bytes bigint,
						   OUT index_bytes bigint, OUT stored_values bigint)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_chunk_info' LANGUAGE c STRICT ROWS 100;
CREATE FUNCTION path_info(regclass, OUT attnum smallint, OUT path text, OUT type text, OUT encoding text,
						  OUT bytes bigint, OUT raw_bytes bigint, OUT bloom_bytes bigint,
						  OUT index_bytes bigint, OUT stored_values bigint)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_path_info' LANGUAGE c STRICT ROWS 100;

-- The items of some lists like 'a, b', each once.
CREATE FUNCTION merge_lists(text[]) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
	RETURN (SELECT string_agg(DISTINCT item, ', ') FROM unnest($1) list, string_to_table(list, ', ') item);

CREATE VIEW visible_tables AS
	SELECT c.oid::regclass AS table_name
	FROM pg_class c JOIN pg_am a ON a.oid = c.relam
	WHERE a.amname = 'columnstore' AND c.relkind <> 'p'
		AND (has_table_privilege(c.oid, 'SELECT') OR pg_has_role('pg_read_all_stats', 'USAGE'));

CREATE VIEW tablets AS
	SELECT t.table_name, i.*, round(i.raw_bytes::numeric / i.bytes, 1) AS compression_ratio
	FROM visible_tables t, tablet_info(t.table_name) i;
COMMENT ON VIEW tablets IS 'one row for each tablet';

CREATE VIEW tables AS
	SELECT t.table_name, i.*,
		(SELECT round(sum(raw_bytes) / sum(bytes), 1) FROM tablet_info(t.table_name)) AS compression_ratio,
		nullif(o.order_by, '') AS order_by, o.bloom, o.compression, o.auto_compact, d.inverted, s.*
	FROM visible_tables t CROSS JOIN option_info(t.table_name) o
		LEFT JOIN table_info(t.table_name) i ON true LEFT JOIN status_info(t.table_name) s ON true
		LEFT JOIN definition_info(t.table_name) d ON true;
COMMENT ON VIEW tables IS 'one row for each columnstore table';

CREATE VIEW columns AS
	SELECT t.table_name, a.attname AS column_name, c.path, coalesce(c.type, format_type(a.atttypid, a.atttypmod)) AS type,
		c.encodings, c.stored_values, c.bytes, c.bloom_bytes, c.index_bytes, c.raw_bytes,
		round(c.raw_bytes::numeric / nullif(c.bytes, 0), 1) AS compression_ratio
	FROM visible_tables t CROSS JOIN
		LATERAL (SELECT attnum, path, merge_lists(array_agg(DISTINCT type)) AS type,
						merge_lists(array_agg(DISTINCT encoding)) AS encodings, sum(stored_values)::bigint AS stored_values,
						sum(bytes)::bigint AS bytes, sum(bloom_bytes)::bigint AS bloom_bytes,
						sum(index_bytes)::bigint AS index_bytes, sum(raw_bytes)::bigint AS raw_bytes
				 FROM (SELECT attnum, NULL AS path, NULL AS type, encoding, bytes, raw_bytes, bloom_bytes, index_bytes, stored_values
					   FROM chunk_info(t.table_name)
					   UNION ALL SELECT * FROM path_info(t.table_name)) i
				 GROUP BY attnum, path ORDER BY attnum, path COLLATE "C" NULLS FIRST) c
		JOIN pg_attribute a ON a.attrelid = t.table_name AND a.attnum = c.attnum AND NOT a.attisdropped;
COMMENT ON VIEW columns IS 'one row for each column that tablets hold, and one for each of its shredded paths';

GRANT SELECT ON tables, tablets, columns TO PUBLIC;
