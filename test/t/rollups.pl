# Rollups unattended, on a standby, after a crash and in dumps, and with the aggregates of hll and tdigest.
# Packages: postgresql-N-hll postgresql-N-tdigest
use v5.36;
use Columnstore::Test qw(start_node start_standby sql wait_until create_twins on_twins sample_rows is_sound crash);
use Columnstore::Workers qw(worker_conf);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => [ worker_conf(), 'columnstore.tablet_rows = 5000', 'wal_level = replica', 'max_wal_senders = 2' ]);
my $report = "SELECT city, date_trunc('week', at), count(*), avg(price), stddev(price) FROM TWIN GROUP BY 1, 2 ORDER BY 1, 2";

sub is_rolled_up ($server, $query, $name, $database = 'postgres')
{
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my ($ours, $heaps) = map { $query =~ s/\bTWIN\b/$_/gr } qw(events events_heap);
	like($server->safe_psql($database, "EXPLAIN ANALYZE $ours"), qr/Tablets Read: 0 +Answered by Rollup: [1-9]/,
		"$name: rollups answer for all tablets");
	return is($server->safe_psql($database, $ours), $server->safe_psql($database, $heaps), "$name: as on heap");
}

sub wait_for_rollups ($dead_rows)
{
	return wait_until($node, "bool_and(rolled_up = r.tablets AND t.log_rows = 0 AND NOT needs_compaction)
		AND (SELECT sum(dead_rows) FROM columnstore.tablets) = $dead_rows
		FROM columnstore.rollups r JOIN columnstore.tables t USING (table_name)");
}

create_twins($node, 'events');
on_twins($node, 'events', 'INSERT INTO TWIN ' . sample_rows(1, 30_000));
wait_until($node, "NOT needs_compaction AND log_rows = 0 FROM columnstore.tables WHERE table_name = 'events'::regclass");
my $tablets = 'SELECT array_agg(tablet_id ORDER BY tablet_id) FROM columnstore.tablets';
my $before = sql($node, $tablets);
sql($node, "SELECT columnstore.add_rollup('events', 'daily', 'city, at::date', 'sum(price), stddev(price)')");
wait_for_rollups(0);
is_rolled_up($node, $report, 'added by a worker');
is(sql($node, $tablets), $before, 'no tablet was rewritten for that');

on_twins($node, 'events', 'DELETE FROM TWIN WHERE id % 100 = 0');
wait_for_rollups(300);
is_rolled_up($node, $report, 'remade by a worker after a scattered delete');

my $standby = start_standby($node, 'standby');
on_twins($node, 'events', 'INSERT INTO TWIN ' . sample_rows(30_001, 42_000));
$node->wait_for_catchup($standby);
is_rolled_up($standby, $report, 'on a standby');
$standby->stop;

on_twins($node, 'events', 'INSERT INTO TWIN ' . sample_rows(42_001, 50_000));
crash($node);
$node->start;
is_rolled_up($node, $report, 'after a crash');
is_sound($node, 'events', 'after a crash');

my $dumps = PostgreSQL::Test::Utils::tempdir();
sql($node, 'ALTER TABLE events RENAME price TO cost; ALTER TABLE events_heap RENAME price TO cost');
$report =~ s/price/cost/g;
for my $way ([ 'whole' ], [ 'tables', '--table=events*' ])
{
	my ($name, @options) = @$way;
	sql($node, "CREATE DATABASE $name");
	$node->safe_psql($name, 'CREATE EXTENSION columnstore') if @options;
	$node->command_ok([ 'pg_dump', '--format=custom', @options, "--file=$dumps/$name", 'postgres' ], "$name: dump");
	$node->command_ok([ 'pg_restore', '--exit-on-error', "--dbname=$name", "$dumps/$name" ], "$name: restore");
	is($node->safe_psql($name, 'SELECT rollup_name, group_by, aggregates FROM columnstore.rollups'),
		'daily|city, (at)::date|sum(cost), stddev(cost)', "$name: the definition is there");
	is_rolled_up($node, $report, "$name, restored", $name);
}

SKIP:
{
	skip('this PostgreSQL lacks hll or tdigest', 4)
	  if sql($node, "SELECT count(*) FROM pg_available_extensions WHERE name IN ('hll', 'tdigest')") < 2;
	sql($node, q{CREATE EXTENSION hll; CREATE EXTENSION tdigest;
		SELECT columnstore.add_rollup('events', 'sketches', 'city', 'hll_add_agg(hll_hash_text(address)), tdigest(weight, 100)');
		CALL columnstore.compact('events')});
	is_rolled_up($node, 'SELECT left(city, 6), hll_cardinality(hll_add_agg(hll_hash_text(address))) FROM TWIN GROUP BY 1 ORDER BY 1', 'hll');
	is_rolled_up($node, "SELECT tdigest_count(tdigest(weight, 100)), tdigest_count(tdigest(weight, 100) FILTER (WHERE city = 'city 3')) FROM TWIN", 'tdigest');
}

done_testing();
