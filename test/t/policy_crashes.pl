# A crash at any step of a policy leaves all of its change or none, on a primary and on its standby.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node start_standby sql try_sql wait_until fingerprint crash);
use File::Path 'remove_tree';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', streaming => 1, conf => [ 'columnstore.tablet_rows = 300', 'wal_keep_size = 64MB' ]);
my %policies = (
	ttl => "ttl => '30 days'",
	keep_latest => "keep_latest => 'device'",
	compact_query => "compact_after => '30 days', compact_query => 'SELECT min(id), min(ts), device, sum(n) FROM rows GROUP BY device'",
	cold_after => "cold_after => '30 days'");

# Two tablets are wholly old, and one is in part.
sub prepare ($policy)
{
	return sql($node, <<"SQL");
DROP TABLE IF EXISTS t;
CREATE TABLE t USING columnstore AS
	SELECT id, CASE WHEN id <= 700 THEN timestamp '2001-01-01' ELSE '3001-01-01' END + id * interval '1 s' AS ts,
		id % 50 AS device, 1 AS n
	FROM generate_series(1, 900) id;
ALTER TABLE t ADD PRIMARY KEY (id);
SELECT columnstore.configure('t', time_column => 'ts', $policies{$policy});
SQL
}

my $check = fingerprint('t') . "; SELECT * FROM columnstore.verify('t');
	BEGIN; SET LOCAL enable_seqscan = off; SET LOCAL columnstore.vectorize = off; SELECT count(*), sum(n) FROM t WHERE id > 0; COMMIT;";
my $compact = "CALL columnstore.compact('t');";

# Recovery to a WAL record finds what a crash there would have left.
my (%before, %after, %steps);
for my $policy (sort keys %policies)
{
	prepare($policy);
	$before{$policy} = sql($node, $check);
	sql($node, "CREATE SCHEMA $policy; ALTER TABLE t SET SCHEMA $policy");
}
$node->backup('before');
for my $policy (sort keys %policies)
{
	my $start = sql($node, 'SELECT pg_current_wal_insert_lsn()');
	$after{$policy} = sql($node, "SET search_path = $policy; $compact $check");
	my $end = sql($node, 'SELECT pg_current_wal_insert_lsn()');
	sql($node, 'SELECT pg_switch_wal()');
	my ($records) = run_command([ 'pg_waldump', '--path=' . $node->data_dir . '/pg_wal', "--start=$start", "--end=$end" ]);
	my @lsns = $records =~ /^rmgr: .*? lsn: (\S+),/mg;
	my ($commit) = grep { $records =~ /lsn: \Q$lsns[$_]\E, .*desc: COMMIT/ } keys @lsns;

	# Half-way, and on either side of the commit.  Cooling is a step of compaction, which has a test for every record.
	$steps{$policy} = [ @lsns[ $policy eq 'cold_after' ? @lsns / 2 : ($commit / 2, $commit, $commit + 1) ] ];
}
isnt($after{$_}, $before{$_}, "$_ changes rows") for qw(ttl keep_latest compact_query);
like($after{compact_query}, qr/^250\|900$/m, 'compact_query conserves the total');

my $ncopies = 0;
for my $policy (sort keys %policies)
{
	my @outcomes;
	for my $lsn (@{ $steps{$policy} })
	{
		my $copy = PostgreSQL::Test::Cluster->new('crash' . $ncopies++);
		$copy->init_from_backup($node, 'before');
		$copy->append_conf('postgresql.conf', "restore_command = 'cp @{[ $node->data_dir ]}/pg_wal/%f %p'
			recovery_target_lsn = '$lsn'\nrecovery_target_inclusive = off\nrecovery_target_action = promote\nhot_standby = off");
		$copy->set_recovery_mode;
		$copy->start;
		$copy->wait_for_log(qr/ready to accept connections/);
		my $found = join '', try_sql($copy, "SET search_path = $policy; $check $compact $check");
		push @outcomes, $found eq "$after{$policy}\n$after{$policy}" ? 'all' : $found eq "$before{$policy}\n$after{$policy}" ? 'none' : $found;
		$copy->stop('immediate');
		remove_tree($copy->basedir);
	}
	is("@outcomes", $policy eq 'cold_after' ? 'all' : 'none none all',
		"$policy: a crash leaves all or none, and the next run does the rest");
}

# Tablets that have wholly expired take a few pages of WAL, however many rows they have.
my $nbytes = sql($node, <<'SQL');
SET columnstore.tablet_rows = 50000;
CREATE TABLE large USING columnstore AS SELECT timestamp '2001-01-01' AS ts, generate_series(1, 100000) AS n;
DO $$BEGIN PERFORM columnstore.configure('large', time_column => 'ts', ttl => '1 day'); END$$;
SELECT pg_current_wal_insert_lsn() AS start \gset
CALL columnstore.compact('large');
SELECT pg_current_wal_insert_lsn() - :'start' WHERE NOT EXISTS (TABLE large);
SQL
ok($nbytes > 0 && $nbytes < 100000, 'whole tablets expire for less than a byte a row') or diag $nbytes;

# A commit that waits for a standby that is not there holds a policy open with all its work done.
my $standby = start_standby($node, 'standby', 'hot_standby_feedback = on');

sub hold_commits ($name)
{
	sql($node, "ALTER SYSTEM SET synchronous_standby_names = '$name'; SELECT pg_reload_conf()");
	return wait_until($node, "current_setting('synchronous_standby_names') = '$name'");
}

prepare('ttl');
is(sql($node, "SELECT removed_rows, whole_tablets FROM columnstore.preview('t')"), '700|2', 'two tablets are to go whole');
$node->wait_for_catchup($standby);
my $reader = Columnstore::Session->new($standby);
$reader->run('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t');
hold_commits('nobody');
my ($compactor, $writer) = map { Columnstore::Session->new($node) } 1, 2;
$compactor->feed("$compact\n");
wait_until($node, "count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
is(sql($node, $check), $before{ttl}, 'until then readers see all rows');
like((try_sql($node, 'SELECT FROM t WHERE id = 1 FOR KEY SHARE NOWAIT'))[1], qr/55P03/, 'a row of an ended tablet is locked');
$writer->feed("UPDATE t SET n = 2 WHERE id = 1 RETURNING id;\n");
wait_until($node, "count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'");
hold_commits('');
is_deeply([ $writer->finish, $compactor->finish ], [ ('') x 4 ], 'a writer waits, and finds its row gone');
$node->wait_for_catchup($standby);
is($reader->run('SELECT count(*) FROM t'), 900, 'an old snapshot on the standby keeps its rows');
is(sql($standby, $check), $after{ttl}, 'a new one sees the change');
$reader->finish;

# A rewrite carries the ending of a tablet over, for a snapshot that is older.
prepare('ttl');
$reader = Columnstore::Session->new($node);
$reader->run('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
sql($node, "$compact CREATE UNIQUE INDEX ON t (device, (ts > '2002-01-01'), (id / 50 * (id > 700)::int)); VACUUM FULL t");
is($reader->run('SELECT count(*) FROM t'), 900, 'an old snapshot keeps its rows through VACUUM FULL');
$reader->finish;
crash($node);
$node->start;
is(sql($node, $check), $after{ttl}, 'and they are gone for others');

done_testing();
