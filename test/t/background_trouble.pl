# A worker gives way to whoever needs its table or its database, and gets over errors and a lack of slots.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql try_sql wait_until create_twins on_twins sample_rows matches_heap);
use Columnstore::Workers qw(worker_conf status wait_until_compact wait_until_no_worker);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => [ worker_conf(), 'columnstore.tablet_rows = 5000' ]);

sub set_everywhere (%settings)
{
	$node->append_conf('postgresql.conf', "$_ = $settings{$_}") for keys %settings;
	return $node->restart;
}

sub wait_in ($database, $condition)
{
	return $node->poll_query_until($database, "SELECT $condition") || die "timed out waiting until $condition";
}

# Throttled like this, sorting the table outlasts every time limit.
set_everywhere(autovacuum_vacuum_cost_delay => 100, autovacuum_vacuum_cost_limit => 1);

sub start_slow_compaction ($database, $table)
{
	$node->safe_psql($database, "SELECT columnstore.configure('$table', order_by => 'address')");
	return wait_in($database, "count(*) = 1 FROM columnstore.progress WHERE phase = 'merging tablets'");
}

create_twins($node, 'events');
on_twins($node, 'events', 'INSERT INTO TWIN ' . sample_rows(1, 200000));
start_slow_compaction('postgres', 'events');
is(sql($node, 'SELECT table_name, backend_type FROM columnstore.progress'), 'events|columnstore worker', 'progress shows');
wait_until($node, "wait_event = 'VacuumDelay' FROM pg_stat_activity WHERE backend_type = 'columnstore worker'");
pass("autovacuum's settings throttle it");

sql($node, 'CREATE TABLE witness (id int) USING heap; INSERT INTO witness VALUES (1); DELETE FROM witness; VACUUM witness');
is(sql($node, "SELECT pg_relation_size('witness')"), 0, "it holds back no other table's VACUUM");

for my $command ('CREATE INDEX ON events (id)', 'ALTER TABLE events ALTER id SET NOT NULL', 'ANALYZE events',
	'BEGIN; TRUNCATE events; ROLLBACK', 'BEGIN; DROP TABLE events; ROLLBACK')
{
	start_slow_compaction('postgres', 'events');
	is((try_sql($node, "SET lock_timeout = '60s'; $command"))[1], '', "it yields to $command");
}
is(status($node, 'events', 'last_error'), '', 'which is no error');

for my $signal (qw(cancel terminate))
{
	start_slow_compaction('postgres', 'events');
	my $started = sql($node, "SELECT started_at FROM columnstore.progress WHERE pg_${signal}_backend(pid)");
	wait_until($node, "count(*) = 1 FROM columnstore.progress WHERE started_at > '$started'");
	pass("the work resumes after pg_${signal}_backend");
}

# These wait five seconds for other sessions to leave, and then fail.
sql($node, 'CREATE DATABASE other');
$node->safe_psql('other', 'CREATE EXTENSION columnstore; CREATE TABLE events USING columnstore AS ' . sample_rows(1, 200000));
start_slow_compaction('other', 'events');
is((try_sql($node, 'CREATE DATABASE copy TEMPLATE other'))[1], '', 'CREATE DATABASE copies the database of a worker');
wait_until($node, "count(*) = 1 FROM pg_stat_progress_vacuum WHERE datname = 'other'");
is((try_sql($node, 'ALTER DATABASE other RENAME TO renamed'))[1], '', 'which comes back, and lets it be renamed');
wait_until($node, "count(*) = 1 FROM pg_stat_progress_vacuum WHERE datname = 'renamed'");
is((try_sql($node, 'DROP DATABASE renamed'))[1], '', 'and dropped');
start_slow_compaction('copy', 'events');
is((try_sql($node, 'DROP DATABASE copy WITH (FORCE)'))[1], '', 'also by force');

# One slot, which the databases must share and no successor can have.
set_everywhere(autovacuum_vacuum_cost_delay => 0, max_worker_processes => 1, max_logical_replication_workers => 0);
my @databases = map { "shared_$_" } 1 .. 3;
sql($node, "CREATE DATABASE $_") for @databases;
$node->safe_psql($_, 'CREATE EXTENSION columnstore; CREATE TABLE t USING columnstore AS SELECT 0 AS id; INSERT INTO t VALUES (1)')
  for @databases;
wait_in($_, 'log_rows = 0 AND live_rows = 2 FROM columnstore.tables') for @databases;
wait_until_compact($node, 'events', 'sorted_runs = 1');
matches_heap($node, 'events', 'after all the interruptions');

set_everywhere(max_worker_processes => 0);
is((try_sql($node, 'INSERT INTO events ' . sample_rows(1, 10)))[1], '', 'with no slot at all, writing is no error');
sql($node, 'VACUUM events');
is(status($node, 'events', 'log_rows'), 0, 'and VACUUM compacts');

# The log page of one table is damaged.
sql($node, "CREATE TABLE $_ (id int) USING columnstore; INSERT INTO $_ VALUES (1)") for qw(before damaged after);
my $path = $node->data_dir . '/' . sql($node, "SELECT pg_relation_filepath('damaged')");
$node->stop;
my $bytes = slurp_file($path);
vec($bytes, 8192 + 24, 8) ^= 1;
unlink $path;
append_to_file($path, $bytes);
set_everywhere(max_worker_processes => 8);
wait_until_compact($node, $_) for qw(before after);
$node->wait_for_log(qr/WARNING: .*"damaged" is damaged.*CONTEXT:  automatic compaction of table public.damaged/s);
my ($output, $errors) = try_sql($node, 'SELECT table_name, last_error FROM columnstore.tables WHERE last_error_at IS NOT NULL');
like($output, qr/^damaged\|.* is damaged: Block 1 .*\z/, 'a failing table shows its error, and the others are compacted');
($output, $errors) = try_sql($node, "SELECT FROM columnstore.add_rollup('damaged', 'total', '', 'count(*)'); SELECT count(*) FROM columnstore.rollups");
like("$output $errors", qr/1 .*WARNING: .*"damaged" is damaged/, 'the view of rollups gives a warning for it');

($output, $errors) = try_sql($node,
	'SET columnstore.autocompact = off; INSERT INTO before VALUES (2); INSERT INTO after VALUES (2); CALL columnstore.compact()');
like($errors, qr/WARNING:  XX001: .*"damaged".*ERROR: .*could not compact 1 table/s, 'a call for all tables reports it');
is(status($node, $_, 'log_rows'), 0, "and still compacts the table $_ it") for qw(before after);
like((try_sql($node, "CALL columnstore.compact('damaged')"))[1], qr/ERROR:  XX001/, 'a call for that table has its error');
sql($node, 'TRUNCATE damaged; INSERT INTO damaged VALUES (1)');
wait_until_compact($node, 'damaged', 'last_error IS NULL');
wait_until_no_worker($node);

unlike(slurp_file($node->logfile), qr/PANIC|TRAP:|terminated by signal/, 'the server never crashed');

# The postmaster restarts a killed worker with the rest of the server, and the first reader has it resume.
set_everywhere(restart_after_crash => 'on', autovacuum_vacuum_cost_delay => 100);
sql($node, 'DELETE FROM events WHERE id <= 10; INSERT INTO events SELECT * FROM events_heap WHERE id <= 10');
sql($node, "SELECT columnstore.configure('events', order_by => 'at')");
wait_until($node, "count(*) = 1 FROM columnstore.progress WHERE phase = 'merging tablets' AND table_name = 'events'::regclass");
$node->append_conf('postgresql.conf', 'autovacuum_vacuum_cost_delay = 0');
my $victim = sql($node, 'SELECT pid FROM columnstore.progress');
$node->reload;
kill 'KILL', $victim;
$node->wait_for_log(qr/terminated by signal 9.*ready to accept/s);
wait_until_compact($node, 'events');
matches_heap($node, 'events', 'after a crash in a merge');

done_testing();
