-- Ends a test.  Prints nothing unless one of its tables is unsound.
RESET ROLE;
\pset tuples_only on
\pset format unaligned
SELECT v.* FROM columnstore.tables t, columnstore.verify(t.table_name) v
WHERE t.table_name IN (SELECT oid FROM pg_class WHERE relnamespace IN ('test'::regnamespace, pg_my_temp_schema()));
SET client_min_messages = warning;
DISCARD TEMP;
DROP SCHEMA test CASCADE;
