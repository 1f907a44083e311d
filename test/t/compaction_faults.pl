# A crash, a cancel or a full disk at any step of a compaction loses no row, and leaks no page for good.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql try_sql sample_rows fingerprint);
use File::Path 'remove_tree';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

# The limit on file sizes below must leave room for a WAL segment.
my $node = start_node('main', streaming => 1, initdb => ['--wal-segsize=1'],
	conf => [ 'columnstore.tablet_rows = 8000', 'wal_keep_size = 64MB', 'max_parallel_workers_per_gather = 0' ]);

# Leaves work for every step: a log, marks, small tablets and wasteful ones.  Returns what check() should find.
sub prepare ($nrows)
{
	sql($node, <<"SQL");
DROP TABLE IF EXISTS t;
CREATE TABLE t USING columnstore AS @{[ sample_rows(1, $nrows) ]};
ALTER TABLE t ADD PRIMARY KEY (id);
SELECT columnstore.configure('t', order_by => 'city');
INSERT INTO t @{[ sample_rows($nrows + 1, $nrows + 1200) ]};
BEGIN; INSERT INTO t @{[ sample_rows(100001, 101500) ]}; ROLLBACK;
DELETE FROM t WHERE id % 100 = 0 OR id < 2000 AND id % 2 = 0;
UPDATE t SET batch = -1 WHERE id % 301 = 0;
SQL
	return sql($node, check());
}

sub check ()
{
	return fingerprint('t') . "; SELECT * FROM columnstore.verify('t');
		SET enable_seqscan = off; SET columnstore.vectorize = off; SELECT count(*), sum(batch) FROM t WHERE id > 0;";
}

# A leaked page would keep the file from shrinking to what it takes to describe an empty table.
my $empty = "DELETE FROM t; VACUUM t; VACUUM t; SELECT pg_relation_size('t') <= 4 * 8192;";
my $major = "CALL columnstore.compact('t', major => true);";

# Recovery to each WAL record finds what a crash there would have left.  Runs of page images count as one step.
my $expected = prepare(3000);
$node->backup('before');
my $start = sql($node, 'SELECT pg_current_wal_insert_lsn()');
sql($node, "$major VACUUM t");
my $end = sql($node, 'SELECT pg_current_wal_insert_lsn()');
sql($node, 'SELECT pg_switch_wal()');
my $wal = $node->data_dir . '/pg_wal';
my ($records) = run_command([ 'pg_waldump', "--path=$wal", "--start=$start", "--end=$end" ]);
my @steps = $records =~ /^rmgr: (?:Generic|Storage) .*? lsn: (\S+),/mg;
cmp_ok(scalar @steps, '>', 20, 'a compaction has many steps');

my @failures;
for my $n (keys @steps)
{
	my $copy = PostgreSQL::Test::Cluster->new("crash$n");
	$copy->init_from_backup($node, 'before');
	$copy->append_conf('postgresql.conf', "restore_command = 'cp $wal/%f %p'\nrecovery_target_lsn = '$steps[$n]'
		recovery_target_inclusive = off\nrecovery_target_action = promote\nhot_standby = off");
	$copy->set_recovery_mode;
	$copy->start;
	$copy->wait_for_log(qr/ready to accept connections/);
	my $found = join '', try_sql($copy, check() . $major . check() . $empty);
	push @failures, "$steps[$n]: $found" if $found ne "$expected\n$expected\nt";
	$copy->stop('immediate');
	remove_tree($copy->basedir);
}
is(join("\n", @failures), '', 'a crash before each of ' . @steps . ' steps');

# Repeats an attempt, which is given its number and returns its errors, until it succeeds.
sub survives ($name, $rows, $error, $attempt)
{
	my ($nfailed, @wrong) = (0);
	while (my $errors = $attempt->($nfailed))
	{
		my $found = sql($node, check());
		push @wrong, "attempt $nfailed: $errors$found" if $errors !~ $error || $found ne $rows;
		last if ++$nfailed > 1000;
	}
	ok($nfailed >= 3 && $nfailed <= 1000, "$name: $nfailed attempts fail before one succeeds");
	is(join("\n", @wrong), '', "$name: none does harm");
	return;
}

# Each attempt gets a little further, and its delays stretch every step.
$expected = prepare(20000);
survives('cancel', $expected, qr/ERROR:  57014/, sub ($n) {
	my $timeout = int 1.1**$n + $n;
	return (try_sql($node, "SET vacuum_cost_delay = 1; SET vacuum_cost_limit = 1; SET statement_timeout = $timeout; VACUUM t"))[1];
});
is(sql($node, check() . $empty), "$expected\nt", 'cancel: no row is lost and no page leaked');

# Runs statements in a backend that can make the table's file only so many pages longer.
sub with_room ($npages, $sql)
{
	my $session = Columnstore::Session->new($node);
	my ($pid, $nbytes) = split /\|/, $session->run("SELECT pg_backend_pid(), pg_relation_size('t')");
	system_or_bail('prlimit', "--pid=$pid", '--fsize=' . ($nbytes + 8192 * $npages));
	return ($session->finish($sql))[1];
}

# A failed attempt's pages are used again, so each one fails later than the last.  From PostgreSQL 16 a long extension
# is made whole or not at all, so the room doubles while the file does not grow.
my $disk_full = qr/could not extend file/;
$expected = prepare(40000);
cmp_ok(sql($node, "SELECT pg_relation_size('t')"), '>', 2**20, 'the file is longer than a WAL segment');
like(with_room(0, "INSERT INTO t @{[ sample_rows(100001, 100000 + $_) ]};"), $disk_full, "full disk: inserting $_ rows fails") for 500, 5000;
like(with_room(0, 'DELETE FROM t;'), $disk_full, 'full disk: deleting fails');
my ($room, $last_size);
survives('full disk', $expected, $disk_full, sub ($n) {
	my $size = sql($node, "SELECT pg_relation_size('t')");
	$room = $n > 0 && $size == $last_size ? 2 * $room : 1;
	$last_size = $size;
	return with_room($room, $major);
});
is(sql($node, check() . $empty), "$expected\nt", 'full disk: no row is lost and no page leaked');

done_testing();
