# A columnstore table follows a published heap table, with a key and without one.
use v5.36;
use Columnstore::Test qw(start_node sql wait_until sample_rows fingerprint is_sound);
use Test::More;

my $publisher = start_node('publisher', streaming => 'logical');
my $subscriber = start_node('subscriber', conf => [ 'columnstore.tablet_rows = 2000', 'wal_level = replica', 'max_replication_slots = 4' ]);
my @tables = qw(keyed keyless);
for ([ $publisher, 'heap' ], [ $subscriber, 'columnstore' ])
{
	my ($node, $method) = @$_;
	sql($node, "CREATE TABLE $_ USING $method AS " . sample_rows(1, 0)) for @tables;
	sql($node, 'ALTER TABLE keyed ADD PRIMARY KEY (id); ALTER TABLE keyless REPLICA IDENTITY FULL');
}
sql($publisher, "INSERT INTO $_ " . sample_rows(1, 5000)) for @tables;
sql($publisher, 'CREATE PUBLICATION everything FOR ALL TABLES');
sql($subscriber, "CREATE SUBSCRIPTION follower CONNECTION \$\$@{[ $publisher->connstr('postgres') ]}\$\$ PUBLICATION everything");
wait_until($subscriber, "bool_and(srsubstate = 'r') FROM pg_subscription_rel");

my @changes = (
	[ 'first copy', 'SELECT' ],
	[ 'changes to tablets', 'UPDATE TWIN SET batch = -1 WHERE id % 301 = 0; DELETE FROM TWIN WHERE id % 401 = 0' ],
	[ 'changes to buffered rows',
		'BEGIN; INSERT INTO TWIN ' . sample_rows(5001, 7500) . '; UPDATE TWIN SET id = -id WHERE id > 7490; COMMIT' ],
	[ 'truncate', 'BEGIN; INSERT INTO TWIN ' . sample_rows(8001, 9500) . '; TRUNCATE TWIN; INSERT INTO TWIN VALUES (1); COMMIT' ]);
for (@changes)
{
	my ($name, $sql) = @$_;
	sql($publisher, $sql =~ s/\bTWIN\b/$_/gr) for @tables;
	$publisher->wait_for_catchup('follower');
	is(sql($subscriber, fingerprint($_)), sql($publisher, fingerprint($_)), "$name: $_ has the publisher's rows") for @tables;
	is_sound($subscriber, $_, "$name, $_") for @tables;
}

done_testing();
