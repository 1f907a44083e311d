# Who carries out policies and as whom, what subscribers and dumps get, and the example in the documentation.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql try_sql wait_until fingerprint);
use Columnstore::Workers qw(worker_conf status wait_until_no_worker);
use FindBin;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', streaming => 'logical', conf => [ 'max_worker_processes = 12', 'wal_retrieve_retry_interval = 10ms' ]);

# Each block of SQL in the example prints, last of all, the block of text that follows it.
my ($example) = slurp_file("$FindBin::RealBin/../../docs/policies.md") =~ /^## Example(.*?)^## /ms;
my @blocks = $example =~ /^```\w+\n(.*?)^```/msg;
is(scalar @blocks, 6, 'the example has three steps');
my $last_query;
while (my ($statements, $printed) = splice @blocks, 0, 2)
{
	my $output = sql($node, "\\pset format aligned\n\\pset tuples_only off\n\\pset footer off\n$statements");
	is((split /\n\n+/, $output =~ s/ +$//mgr)[-1] =~ s/\n*\z/\n/r, $printed, 'a step of the example prints what it says');
	$last_query = $statements;
}
like(sql($node, "EXPLAIN $last_query"), qr/Rollup: hourly/, 'its last query reads the rollup');

# A dump has the policies under the columns' new names, with a function that is not on the search path.
sql($node, <<'SQL');
CREATE SCHEMA tools;
CREATE FUNCTION tools.keeps(n int) RETURNS boolean IMMUTABLE RETURN n > 0;
CREATE TABLE dumped (gone int, a timestamp, b int, c int) USING columnstore;
ALTER TABLE dumped DROP gone;
SET search_path = tools, public;
SET IntervalStyle = sql_standard;
SELECT columnstore.configure('dumped', time_column => 'a', ttl => '500 years 1 hour', keep_latest => 'b', keep_versions => 2,
	compact_query => $$SELECT max(a), b, sum(c) FROM rows WHERE keeps(c) AND b::text <> 'it''s \' GROUP BY b$$,
	compact_after => '1 day', cold_after => '2 days', inverted => '{b}');
ALTER TABLE dumped RENAME b TO key;
ALTER TABLE dumped RENAME c TO b;
INSERT INTO dumped VALUES ('1001-01-01', 1, 1), ('2001-01-01', 2, 1), ('2001-01-02', 2, 2), ('2001-01-03', 2, 4), ('2001-01-01', 3, 0);
SQL
my $shown = "SELECT * FROM columnstore.definition_info('dumped')";
my $dumps = PostgreSQL::Test::Utils::tempdir();
for my $way (qw(whole one_table))
{
	sql($node, "CREATE DATABASE $way");
	$node->safe_psql($way, 'CREATE EXTENSION columnstore') if $way eq 'one_table';
	$node->command_ok([ 'pg_dump', $way eq 'one_table' ? '--table=dumped' : (), "--file=$dumps/$way", 'postgres' ], "$way: dump");
	$node->command_ok([ qw(psql -Xq -v ON_ERROR_STOP=1), "--file=$dumps/$way", $way ], "$way: restore");
}
like(($node->psql('one_table', "CALL columnstore.compact('dumped')"))[2], qr/compact_query" cannot be used: schema "tools"/,
	'one_table: a policy without its function says so');
$node->safe_psql('one_table', 'CREATE SCHEMA tools; CREATE FUNCTION tools.keeps(n int) RETURNS boolean IMMUTABLE RETURN n > 0');
for my $way (qw(whole one_table))
{
	is($node->safe_psql($way, $shown), sql($node, $shown), "$way: the options are as they were");
	is($node->safe_psql($way, "CALL columnstore.compact('dumped'); TABLE dumped"), '2001-01-03 00:00:00|2|6', "$way: they work");
}
sql($node, 'DROP DATABASE one_table; DROP TABLE dumped, impressions');

# A subscriber follows every policy, also where a whole tablet has expired.
my $columns = 'CREATE TABLE published (id int PRIMARY KEY, ts timestamp, device int, n int)';
$node->safe_psql('whole', $columns);
sql($node, <<"SQL");
$columns USING columnstore;
CREATE PUBLICATION everything FOR TABLE published;
SELECT pg_create_logical_replication_slot('follower', 'pgoutput');
SET columnstore.tablet_rows = 100;
INSERT INTO published SELECT g, make_date(CASE WHEN g <= 250 THEN 1001 ELSE 2001 END, 1, 1) + g, g % 10, 1 FROM generate_series(1, 500) g;
CALL columnstore.compact('published');
SELECT columnstore.configure('published', time_column => 'ts', ttl => '500 years', keep_latest => 'device', keep_versions => 20,
	compact_query => 'SELECT min(id), max(ts), device, sum(n) FROM rows GROUP BY device');
CALL columnstore.compact('published');
SQL
$node->safe_psql('whole', "CREATE SUBSCRIPTION follower CONNECTION '@{[ $node->connstr('postgres') =~ s/'/''/gr ]}'
	PUBLICATION everything WITH (create_slot = false, copy_data = false)");
$node->wait_for_catchup('follower');
is(sql($node, 'SELECT count(*), sum(n) FROM published'), '10|200', 'the publisher has carried out three policies');
is($node->safe_psql('whole', fingerprint('published')), sql($node, fingerprint('published')), 'the subscriber has the same rows');
$node->safe_psql('whole', 'DROP SUBSCRIPTION follower');
sql($node, 'DROP DATABASE whole; DROP TABLE published');

# After a write a worker carries them out, as the owner.  A failure is recorded until it is mended.
$node->append_conf('postgresql.conf', join "\n", worker_conf(), 'wal_level = replica');
$node->restart;
sql($node, <<'SQL');
CREATE ROLE keeper;
CREATE TABLE notes (n int, note text) USING columnstore;
ALTER TABLE notes OWNER TO keeper;
SELECT columnstore.configure('notes', compact_query => $$SELECT n, concat_ws(' ', current_user, current_setting('search_path'))
	FROM rows WHERE 1 / n > 0$$);
INSERT INTO notes VALUES (0, 'raw'), (1, 'raw');
SQL
wait_until($node, "last_error IS NOT NULL AND log_rows = 0 FROM columnstore.tables");
is(status($node, 'notes', 'last_error'), 'compact_query: division by zero', 'a worker records why a policy fails, and still compacts');
is(sql($node, 'SELECT DISTINCT note FROM notes'), 'raw', 'nothing has changed');
sql($node, 'DELETE FROM notes WHERE n = 0');
wait_until($node, "last_error IS NULL FROM columnstore.tables");
is(sql($node, 'TABLE notes'), '1|keeper pg_catalog, pg_temp', 'a worker runs the query as the owner');

# The query may read the clock, so each run locks all rows.  That is no write, and calls for no other run.
wait_until($node, "NOT needs_compaction AND last_compaction < now() - interval '3 s' FROM columnstore.tables");
wait_until_no_worker($node);

# It gives way to DDL in the middle of a query.
sql($node, <<'SQL');
CREATE FUNCTION slowly(n int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.1); RETURN n; END';
CREATE TABLE slow USING columnstore AS SELECT generate_series(1, 10000) AS n;
SELECT columnstore.configure('slow', compact_query => 'SELECT slowly(n) FROM rows');
SQL
wait_until($node, "count(*) = 1 FROM columnstore.progress p JOIN pg_stat_activity USING (pid)
	WHERE phase = 'carrying out a policy' AND wait_event = 'PgSleep'");
is(sql($node, "SET lock_timeout = '60s'; DROP TABLE slow; SELECT 'dropped'"), 'dropped', 'a worker gives way to DDL');

# keep_latest holds all partitions, and gives way for any.  Its keys cannot be compared while the gate is shut.
my $gate = Columnstore::Session->new($node);
$gate->run('SELECT pg_advisory_lock(1)');
sql($node, <<'SQL');
CREATE FUNCTION at_gate(a point, b point) RETURNS int IMMUTABLE LANGUAGE plpgsql
	AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1), pg_sleep(0.03); RETURN sign(a[0] - b[0]); END';
CREATE OPERATOR CLASS gated DEFAULT FOR TYPE point USING btree AS OPERATOR 1 <<, OPERATOR 3 ~=, FUNCTION 1 at_gate;
CREATE TABLE places (place point, ts date) PARTITION BY RANGE (ts);
CREATE TABLE places_old PARTITION OF places FOR VALUES FROM (MINVALUE) TO ('2002-01-01') USING columnstore;
CREATE TABLE places_new PARTITION OF places DEFAULT USING columnstore;
SELECT columnstore.configure('places_new', auto_compact => false);
INSERT INTO places VALUES ('(1,1)', '2001-01-01'), ('(1,1)', '2001-01-02'), ('(1,1)', '2003-01-01');
SELECT columnstore.configure('places', time_column => 'ts', keep_latest => 'place');
SQL
wait_until($node, "count(*) = 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted");
my $rival = Columnstore::Session->new($node);
$rival->feed("BEGIN; LOCK places_new;\n");
wait_until($node, "count(*) = 1 FROM pg_locks WHERE relation = 'places_new'::regclass AND NOT granted");
$gate->finish;
is($rival->run('SELECT count(*) FROM places'), 3, 'a worker gives way to DDL on another partition');
$rival->finish;
wait_until($node, 'count(*) = 1 FROM places');
sql($node, 'DROP TABLE places');

# Without a clock configure says so.  With the launcher, rows expire in a database that nobody uses.
my $configure = "SET client_min_messages = notice; SELECT columnstore.configure('idle', time_column => 'ts', ttl => '1 hour')";
sql($node, 'CREATE TABLE idle (ts timestamptz) USING columnstore');
like((try_sql($node, $configure))[1], qr/NOTICE: .* while nobody writes/, 'configure finds no clock');
$node->append_conf('postgresql.conf', "shared_preload_libraries = 'columnstore'\nlog_min_messages = debug1");
sql($node, "SET columnstore.autocompact = off;
	INSERT INTO idle VALUES (now() - interval '1 hour' + interval '5 s'), (now())");
$node->restart;
$node->wait_for_log(qr/"idle": ttl removed 1 rows/);
is(sql($node, 'SELECT count(*) FROM idle'), 1, 'the launcher has had rows expire as time passed');
is((try_sql($node, $configure))[1], '', 'configure finds the launcher');
is(sql($node, 'CREATE DATABASE brief; SELECT pg_sleep(1.2); DROP DATABASE brief; SELECT 1') =~ s/\s//gr, 1, 'it is in the way of no database');

done_testing();
