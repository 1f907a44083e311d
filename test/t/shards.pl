# The recipes of docs/scaling.md: three columnstore shards behind postgres_fdw, over TCP, beside one heap table.
use v5.36;
use Columnstore::Test qw(start_node start_standby listen_on_loopback sql on_twins sample_rows fingerprint);
use PostgreSQL::Test::Utils;
use Test::More;

my $coordinator = start_node('coordinator', conf => ['enable_partitionwise_aggregate = on']);
sql($coordinator, "CREATE EXTENSION postgres_fdw; CREATE TABLE events_heap AS @{[ sample_rows(1, 0) ]};
	CREATE TABLE events (LIKE events_heap) PARTITION BY HASH (city)");

# The shards log the plans that they run.
my @shards = map {
	start_node("shard$_", streaming => 1, conf => [ 'session_preload_libraries = auto_explain', 'auto_explain.log_min_duration = 0' ])
} 0 .. 2;
for my $i (keys @shards)
{
	my $password = listen_on_loopback($shards[$i]);
	sql($shards[$i], 'SET ROLE client; CREATE TABLE events USING columnstore AS ' . sample_rows(1, 0));
	sql($coordinator, <<"SQL");
CREATE SERVER shard$i FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '@{[ $shards[$i]->port ]}',
	dbname 'postgres', async_capable 'true', fetch_size '10000', batch_size '1000', use_remote_estimate 'true');
CREATE USER MAPPING FOR CURRENT_USER SERVER shard$i OPTIONS (user 'client', password '$password');
CREATE FOREIGN TABLE events$i PARTITION OF events FOR VALUES WITH (MODULUS 3, REMAINDER $i)
	SERVER shard$i OPTIONS (table_name 'events');
SQL
}
on_twins($coordinator, 'events', 'INSERT INTO TWIN ' . sample_rows(1, 20000));
sql($_, 'CALL columnstore.compact(); ANALYZE events') for @shards;
sql($coordinator, 'ANALYZE events');

# A query's answer, the coordinator's plan, and the plans that some servers then ran.
sub check ($name, $query, $plan, $remote_plan, @servers)
{
	my @offsets = map { -s $_->logfile } @servers;
	is(sql($coordinator, $query =~ s/TWIN/events/r), sql($coordinator, $query =~ s/TWIN/events_heap/r), "$name: as on heap");
	like(slurp_file($servers[$_]->logfile, $offsets[$_]), $remote_plan, "$name: vectorized on " . $servers[$_]->name) for keys @servers;
	return like(sql($coordinator, $query =~ s/SELECT/EXPLAIN (VERBOSE) SELECT/r =~ s/TWIN/events/r), $plan, "$name: the plan");
}

my $by_key = 'SELECT city, count(*), avg(price), count(DISTINCT batch) FROM TWIN WHERE id > 100 GROUP BY 1 ORDER BY 2, 1';
my $grouped = qr/(?:Async Foreign Scan.*?Remote SQL: [^\n]* GROUP BY .*?){3}/s;
my $aggregated = qr/DECLARE .*\n.*\n.*ColumnstoreAgg/;
check('grouping by the shard key', $by_key, $grouped, $aggregated, @shards);
check('grouping in two steps',
	'SELECT batch, sum(n) FROM (SELECT city, batch, count(*) AS n FROM TWIN GROUP BY 1, 2) s GROUP BY 1 ORDER BY 1',
	$grouped, $aggregated, @shards);
check('filter', "SET enable_partitionwise_aggregate = off; SELECT count(*), max(at) FROM TWIN WHERE address LIKE 'a%' AND price > 5",
	qr/(?:Async Foreign Scan.*?Remote SQL: [^\n]* WHERE .*?){3}/s, qr/DECLARE .*\n.*\n.*ColumnstoreScan.*\n.*Vectorized Filter: .*address/, @shards);
is(scalar(() = sql($coordinator, "EXPLAIN SELECT * FROM events WHERE city = 'city 3'") =~ /Foreign Scan/g), 1, 'one key asks one shard');

# random() keeps a change on the coordinator, which then finds each row by its ctid.
my @changes = (
	'UPDATE TWIN SET price = 0 WHERE id % 11 = 0', 'DELETE FROM TWIN WHERE id % 13 = 0',
	'UPDATE TWIN SET batch = -1 WHERE id % 301 = 0 AND random() < 2', 'DELETE FROM TWIN WHERE id % 401 = 0 AND random() < 2',
	'BEGIN; DELETE FROM TWIN; INSERT INTO TWIN ' . sample_rows(1, 3000) . '; ROLLBACK');
for (@changes)
{
	on_twins($coordinator, 'events', $_);
	is(sql($coordinator, fingerprint('events')), sql($coordinator, fingerprint('events_heap')), substr $_, 0, 60);
}

# A shard's reads move to its standby.
my $standby = start_standby($shards[0], 'standby', "listen_addresses = '127.0.0.1'");
$shards[0]->wait_for_catchup($standby);
$shards[0]->stop;
sql($coordinator, "ALTER SERVER shard0 OPTIONS (SET port '@{[ $standby->port ]}')");
check('a standby as a shard', $by_key, $grouped, $aggregated, $standby);

done_testing();
