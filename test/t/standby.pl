# A standby's query gets the right rows or the usual recovery conflict.
use v5.36;
use Columnstore::Session;
use Columnstore::Test
  qw(start_node start_standby sql try_sql wait_until create_twins on_twins sample_rows fingerprint matches_heap crash);
use Test::More;

my $primary = start_node('primary', streaming => 1, initdb => ['--data-checksums'],
	conf => [ 'columnstore.tablet_rows = 5000', 'wal_consistency_checking = all' ]);
create_twins($primary, 'events');
sql($primary, 'INSERT INTO events ' . sample_rows(1, 12000) . '; INSERT INTO events_heap TABLE events');
my $standby = start_standby($primary, 'standby', 'max_standby_streaming_delay = 50ms', 'wal_receiver_status_interval = 1s');

# Work without a commit record reaches the standby with the next one.
sub catch_up ()
{
	sql($primary, "SELECT pg_logical_emit_message(true, 'flush', '')");
	return $primary->wait_for_catchup($standby);
}

# One connection, so that whatever it has cached must be found stale.
sql($standby, "ALTER SYSTEM SET hot_standby_feedback = off; SELECT pg_reload_conf()");
my $reader = Columnstore::Session->new($standby);
my $report = 'SELECT city, count(*), sum(price) FROM TWIN WHERE id > 100 GROUP BY 1 ORDER BY 1';
my @changes = (
	[ 'base backup', 'SELECT' ],
	[ 'load', 'INSERT INTO TWIN ' . sample_rows(12001, 20000) ],
	[ 'small insert', 'INSERT INTO TWIN ' . sample_rows(20001, 20010) ],
	[ 'aborted load', 'BEGIN; INSERT INTO TWIN ' . sample_rows(30001, 37000) . '; ROLLBACK' ],
	[ 'delete', 'DELETE FROM TWIN WHERE id % 41 = 0' ],
	[ 'update', "UPDATE TWIN SET city = 'moved' WHERE id % 97 = 0" ],
	[ 'compaction', 'CALL columnstore.compact()' ],
	[ 'major compaction', 'CALL columnstore.compact(major => true)' ],
	[ 'vacuum', 'VACUUM (FREEZE) TWIN' ],
	[ 'added column', 'ALTER TABLE TWIN ADD note text DEFAULT $$none$$; ALTER TABLE TWIN DROP note' ],
	[ 'truncate', 'TRUNCATE TWIN; INSERT INTO TWIN ' . sample_rows(1, 12000) ]);
for (@changes)
{
	my ($name, $sql) = @$_;
	on_twins($primary, 'events', $sql);
	catch_up();
	is($reader->run($report =~ s/TWIN/events/r), sql($primary, $report =~ s/TWIN/events_heap/r), "$name: an open session sees it");
	matches_heap($standby, 'events', $name);
}
like($reader->run('EXPLAIN ' . $report =~ s/TWIN/events/r), qr/Custom Scan \(Columnstore/, 'the standby runs vectorized plans');
$reader->finish;

sql($primary, 'CREATE UNLOGGED TABLE scratch USING columnstore AS ' . sample_rows(1, 100));
catch_up();
is(sql($standby, 'SELECT table_name FROM columnstore.tables WHERE live_rows > 0'), 'events', 'the views pass over unlogged tables');
like((try_sql($standby, $_))[1], qr/ERROR:  (?:0A000|25006): .* during recovery/, "refused: $_")
  for 'TABLE scratch', 'CALL columnstore.compact()';
sql($primary, 'DROP TABLE scratch');

# Read through a cursor and a snapshot from before the primary replaces every row and reuses its pages.
my $generation = 0;
sub read_across_reuse ($feedback)
{
	my $expected = sql($primary, 'SELECT id, address FROM events ORDER BY id');
	my $fingerprint = sql($primary, fingerprint('events'));
	my $session = Columnstore::Session->new($standby);
	my $head = $session->run(
		'BEGIN ISOLATION LEVEL REPEATABLE READ; DECLARE c CURSOR FOR SELECT id, address FROM events; FETCH 10 FROM c');
	wait_until($primary, 'xmin IS NOT NULL FROM pg_replication_slots') if $feedback;
	for (1 .. 3)
	{
		my $first = 100000 * ++$generation;
		sql($primary, 'DELETE FROM events; CALL columnstore.compact(major => true); VACUUM events');
		sql($primary, 'INSERT INTO events ' . sample_rows($first, $first + 12000));
	}
	catch_up();
	my ($output, $errors) = $session->finish('FETCH ALL FROM c; ' . fingerprint('events') . ';');
	my @rows = split /\n/, "$head\n$output";
	my $right = pop(@rows) eq $fingerprint && join("\n", sort @rows) eq join("\n", sort split /\n/, $expected);
	return $errors || ($right ? 'right rows' : 'wrong rows');
}

like(read_across_reuse(0), qr/^right rows$|40001: .* conflict with recovery/, 'an old snapshot without feedback');
sql($standby, "ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf()");
is(read_across_reuse(1), 'right rows', 'an old snapshot with feedback');

# A failover in the middle of a load.
sql($primary, 'TRUNCATE events_heap; INSERT INTO events_heap TABLE events');
my $loader = Columnstore::Session->new($primary);
$loader->run('BEGIN; INSERT INTO events ' . sample_rows(1, 12000) . '; DELETE FROM events WHERE id % 2 = 0');
catch_up();
matches_heap($standby, 'events', 'load in progress');
crash($standby);
$standby->start;
catch_up();
matches_heap($standby, 'events', 'standby restarted after a crash');
crash($primary);
$loader->finish;
$standby->promote;
on_twins($standby, 'events', 'INSERT INTO TWIN ' . sample_rows(1, 7000) . '; DELETE FROM TWIN WHERE id % 4 = 0');
sql($standby, 'CALL columnstore.compact(); VACUUM events');
matches_heap($standby, 'events', 'promoted standby');

$standby->stop;
$standby->command_ok([ 'pg_checksums', '--check', $standby->data_dir ], "PostgreSQL's checksums are right");

done_testing();
