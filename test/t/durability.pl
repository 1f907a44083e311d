# Tables whose writes skip WAL: unlogged ones, and new ones under wal_level = minimal.
use v5.36;
use Columnstore::Test qw(start_node sql create_twins on_twins sample_rows matches_heap crash);
use Test::More;

my $node = start_node('main', conf => [ 'wal_level = minimal', 'columnstore.tablet_rows = 5000' ]);
my $load = 'INSERT INTO TWIN ' . sample_rows(1, 12000) . '; INSERT INTO TWIN ' . sample_rows(12001, 12003);

sub crash_and_start () { crash($node); return $node->start }

create_twins($node, 'scratch', 'UNLOGGED');
on_twins($node, 'scratch', "CREATE UNIQUE INDEX ON TWIN (id); $load");
$node->restart;
matches_heap($node, 'scratch', 'unlogged table after a clean restart');
sql($node, 'CHECKPOINT');
crash_and_start();
is(sql($node, 'SELECT count(*) FROM scratch'), 0, 'a crash empties an unlogged table');
on_twins($node, 'scratch', $load);
matches_heap($node, 'scratch', 'unlogged table filled again');
on_twins($node, 'scratch', 'ALTER TABLE TWIN SET LOGGED');
crash_and_start();
is(sql($node, 'SELECT count(*) FROM scratch'), 12003, 'SET LOGGED makes the rows last');
matches_heap($node, 'scratch', 'after SET LOGGED');

sql($node, "SET allow_in_place_tablespaces = on; CREATE TABLESPACE other LOCATION ''");
my %transactions = (
	'truncate and load' => "TRUNCATE TWIN; $load",
	'load, change and index' =>
	  "TRUNCATE TWIN; $load; DELETE FROM TWIN WHERE id % 3 = 0; UPDATE TWIN SET batch = 0 WHERE id % 50 = 1;
	   CREATE INDEX ON TWIN (id)",
	'truncate twice' => "TRUNCATE TWIN; $load; TRUNCATE TWIN; INSERT INTO TWIN " . sample_rows(1, 7000),
	'truncate rolled back' => "TRUNCATE TWIN; $load; SAVEPOINT s; TRUNCATE TWIN; ROLLBACK TO s; $load",
	'rewrite' => "$load; ALTER TABLE TWIN ALTER batch TYPE bigint",
	'move' => "$load; ALTER TABLE TWIN SET TABLESPACE other; $load");

# At commit a new file is synced, or if it is below the threshold, logged whole.
for my $threshold ('0', '1GB')
{
	my @names = sort keys %transactions;
	for my $n (keys @names)
	{
		create_twins($node, "t${n}_$threshold");
		on_twins($node, "t${n}_$threshold", "SET wal_skip_threshold = '$threshold'; BEGIN; $transactions{$names[$n]}; COMMIT");
	}
	crash_and_start();
	matches_heap($node, "t${_}_$threshold", "$names[$_], threshold $threshold") for keys @names;
}

my $before = sql($node, 'SELECT pg_current_wal_insert_lsn()');
sql($node, 'SET wal_skip_threshold = 0; CREATE TABLE quiet USING columnstore AS ' . sample_rows(1, 100000));
cmp_ok(sql($node, "SELECT (pg_current_wal_insert_lsn() - '$before') / pg_relation_size('quiet')"),
	'<', 0.2, 'loading a new table writes almost no WAL');
crash_and_start();
is(sql($node, 'SELECT count(*), max(id) FROM quiet'), '100000|100000', 'and its rows survive a crash');

# An index drops entries outside WAL.  It must keep those whose deletion a crash could still undo.
sql($node, 'CREATE TABLE hasty USING columnstore AS SELECT generate_series(1, 100) AS id; CREATE INDEX ON hasty (id)');
my $probe = 'SET enable_seqscan = off; SET enable_bitmapscan = off; SET columnstore.vectorize = off;
	SELECT FROM hasty WHERE id = 7; BEGIN; SELECT pg_stat_get_xact_tuples_returned($$hasty_id_idx$$::regclass) AS n \gset
	SELECT FROM hasty WHERE id = 7; SELECT pg_stat_get_xact_tuples_returned($$hasty_id_idx$$::regclass) - :n; COMMIT';
my $wal_writer = sql($node, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'");
sql($node, "CHECKPOINT; $probe");
kill 'STOP', $wal_writer;
is(sql($node, "SET synchronous_commit = off; DELETE FROM hasty WHERE id = 7; $probe"), 1, 'an entry outlasts an unflushed commit');
kill 'CONT', $wal_writer;
is(sql($node, "CHECKPOINT; $probe"), 0, 'and goes once that is flushed');

done_testing();
