# Subscriptions from columnstore tables to heap, from heap to columnstore, and between columnstore tables.
use v5.36;
use Columnstore::Test qw(start_node sql wait_until sample_rows fingerprint is_sound);
use Test::More;

my @conf = (
	'columnstore.tablet_rows = 500', 'max_prepared_transactions = 4',
	'logical_decoding_work_mem = 64kB', 'wal_retrieve_retry_interval = 10ms');
my $publisher = start_node('publisher', streaming => 'logical', conf => \@conf);
my $subscriber = start_node('subscriber', streaming => 'logical', conf => [ @conf, 'track_commit_timestamp = on' ]);

# Each table's methods on the two sides, and its replica identity.
my %tables = (
	keyed_out => [qw(columnstore heap DEFAULT)],
	keyed_in => [qw(heap columnstore DEFAULT)],
	whole_out => [qw(columnstore heap FULL)],
	whole_in => [qw(heap columnstore FULL)],
	indexed => [ 'columnstore', 'columnstore', 'USING INDEX indexed_id_key' ],
	filtered => [qw(columnstore columnstore DEFAULT)]);
my $columns = sample_rows(1, 0);
for my $table (keys %tables)
{
	my $identity = $tables{$table}[2];
	my $key = { DEFAULT => 'ADD PRIMARY KEY (id)', FULL => 'ALTER id SET NOT NULL' }->{$identity} // 'ALTER id SET NOT NULL, ADD UNIQUE (id)';
	sql(($publisher, $subscriber)[$_],
		"CREATE TABLE $table USING $tables{$table}[$_] AS $columns; ALTER TABLE $table $key; ALTER TABLE $table REPLICA IDENTITY $identity")
	  for 0, 1;
}

# The two sides divide their partitions differently.
for ([ $publisher, 1000 ], [ $subscriber, 300 ])
{
	my ($node, $bound) = @$_;
	sql($node, <<~"SQL");
		CREATE TABLE parted (LIKE keyed_out INCLUDING ALL) PARTITION BY RANGE (id);
		CREATE TABLE low_$bound PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ($bound) USING columnstore;
		CREATE TABLE high_$bound PARTITION OF parted DEFAULT USING columnstore;
		SQL
}
sql($_, "SELECT columnstore.configure('indexed', order_by => 'city')") for $publisher, $subscriber;
my @tables = (sort(keys %tables), 'parted');

sub on_tables ($sql) { return sql($publisher, join ";\n", map { $sql =~ s/\bTWIN\b/$_/gr } @tables) }

sub has_followed ($name)
{
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $published = '(SELECT id, NULL::int, city, address, NULL::numeric, NULL::float8, NULL::timestamp FROM filtered WHERE id % 2 = 0)';
	my $fingerprints = join ';', map { fingerprint($_) } @tables;
	$publisher->wait_for_catchup('follower');
	return is(sql($subscriber, $fingerprints), sql($publisher, $fingerprints =~ s/filtered/$published/r), "$name: the subscriber has the rows");
}

on_tables('INSERT INTO TWIN ' . sample_rows(1, 1200) . '; DELETE FROM TWIN WHERE id % 97 = 0');
sql($publisher, <<~"SQL");
	CREATE PUBLICATION everything FOR TABLE @{[ join(', ', @tables) =~ s/filtered/filtered (id, city, address) WHERE (id % 2 = 0)/r ]}
		WITH (publish_via_partition_root)
	SQL
sql($subscriber, <<~"SQL");
	CREATE SUBSCRIPTION follower CONNECTION \$\$@{[ $publisher->connstr('postgres') ]}\$\$ PUBLICATION everything
		WITH (streaming, two_phase)
	SQL
wait_until($subscriber, "subtwophasestate = 'e' FROM pg_subscription");
has_followed('first copy');

my @changes = (
	[ 'changes to tablets', 'UPDATE TWIN SET batch = -1 WHERE id % 101 = 0; DELETE FROM TWIN WHERE id % 103 = 0' ],
	[ 'changed keys, across the filter and the partitions', 'UPDATE TWIN SET id = id + 20001 WHERE id < 9' ],
	[ 'COPY', "COPY TWIN (id) FROM PROGRAM 'seq 2001 3100'" ],
	[
		'a streamed transaction with savepoints',
		"BEGIN; INSERT INTO TWIN @{[ sample_rows(5001, 5700) ]}; SAVEPOINT a; INSERT INTO TWIN @{[ sample_rows(6001, 6700) ]};
		 ROLLBACK TO a; UPDATE TWIN SET id = -id WHERE id BETWEEN 5695 AND 5700; COMMIT"
	],
	[ 'a streamed transaction that aborts', "BEGIN; INSERT INTO TWIN @{[ sample_rows(7001, 7700) ]}; ROLLBACK" ],
	[
		'large values',
		"INSERT INTO TWIN (id, address) VALUES (8000, repeat('ab', 100000)), (8002, repeat('c', 70000));
		 UPDATE TWIN SET city = 'kept' WHERE id = 8000; DELETE FROM TWIN WHERE id = 8002"
	],
	[ 'rewrites', 'VACUUM FULL TWIN; DELETE FROM TWIN WHERE id = 20' ]);
for (@changes)
{
	my ($name, $sql) = @$_;
	on_tables($sql);
	has_followed($name);
	sql($_, 'CALL columnstore.compact()') for $publisher, $subscriber;
}
ok(sql($publisher, "SELECT stream_txns FROM pg_stat_replication_slots WHERE slot_name = 'follower'") > 0, 'some were streamed');

sql($publisher, "INSERT INTO $_ VALUES (10), (9000) ON CONFLICT (id) DO UPDATE SET city = 'again'") for grep { !/whole/ } @tables;
has_followed('upserts');

for ([ 'COMMIT', 10001 ], [ 'ROLLBACK', 11001 ])
{
	my ($end, $first) = @$_;
	my $changes = "INSERT INTO TWIN @{[ sample_rows($first, $first + 699) ]}; DELETE FROM TWIN WHERE id = $first / 100;";
	sql($publisher, 'BEGIN;' . join('', map { $changes =~ s/TWIN/$_/gr } @tables) . "PREPARE TRANSACTION 'both'");
	wait_until($subscriber, 'count(*) = 1 FROM pg_prepared_xacts');
	sql($publisher, "$end PREPARED 'both'");
	has_followed("$end PREPARED");
}
is_sound($subscriber, $_, $_) for qw(keyed_in whole_in indexed filtered low_300 high_300);

# What the subscriber applies is published in turn, marked with its origin.
sql($subscriber, "SELECT pg_create_logical_replication_slot('onward', 'test_decoding')");
on_tables("BEGIN; INSERT INTO TWIN @{[ sample_rows(12001, 12700) ]}; TRUNCATE TWIN; INSERT INTO TWIN VALUES (2); COMMIT");
has_followed('TRUNCATE');
for ([ 0, 702 ], [ 1, 0 ])
{
	my ($only_local, $nchanges) = @$_;
	my $changes = "pg_logical_slot_peek_changes('onward', NULL, NULL, 'only-local', '$only_local')";
	is(sql($subscriber, "SELECT count(*) FROM $changes WHERE data LIKE 'table public.indexed:%'"),
		$nchanges, "the subscriber's own slot, with only-local = $only_local");
}

done_testing();
