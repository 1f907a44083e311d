# After kill -9, committed rows are all there, others are not, and the table is sound.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql try_sql wait_until create_twins on_twins sample_rows matches_heap crash);
use Test::More;

my $node = start_node('main', streaming => 1, conf => [ 'columnstore.tablet_rows = 5000', 'max_prepared_transactions = 1' ]);
create_twins($node, 'events');

my $nrows = 0;
sub next_rows ($count) { $nrows += $count; return sample_rows($nrows - $count + 1, $nrows) }

# Crash while a COPY has taken at least so many rows and waits for more.
sub crash_in_copy ($count, $checkpoint)
{
	my $rows = sql($node, 'COPY (' . next_rows($count + 2000) . ') TO STDOUT');
	my $loader = Columnstore::Session->new($node);
	$loader->feed("COPY events FROM STDIN;\n$rows\n");
	wait_until($node, "tuples_processed >= $count FROM pg_stat_progress_copy");
	sql($node, 'CHECKPOINT') if $checkpoint;

	# This commit also flushes the loader's WAL.
	on_twins($node, 'events', 'INSERT INTO TWIN ' . next_rows(3));
	crash($node);
	$loader->finish('\.');
	$node->start;
	return;
}

crash_in_copy(12000, 0);
matches_heap($node, 'events', 'crash in the first COPY');

for my $round (1 .. 4)
{
	sql($node, 'CREATE UNIQUE INDEX ON events (id)') if $round == 3;
	on_twins($node, 'events', 'INSERT INTO TWIN ' . next_rows(6000 + int rand 10000));
	crash_in_copy(1 + int rand 30000, $round % 2);
	matches_heap($node, 'events', "crash $round after a committed load");
}

# The keys of the lost rows are free, and the index leads to no lost row.
on_twins($node, 'events',
	'INSERT INTO TWIN SELECT * FROM (' . sample_rows(1, $nrows) . ') s WHERE id NOT IN (SELECT id FROM TWIN)');
is(sql($node, 'SET enable_seqscan = off; SET columnstore.vectorize = off; SELECT count(*) FROM events WHERE id > 0'),
	$nrows, 'lost rows can be loaded again under a unique index');

my $rows = next_rows(11000);
sql($node, "BEGIN; INSERT INTO events $rows; DELETE FROM events WHERE id % 9 = 0;
	SELECT FROM events WHERE id = 1 FOR SHARE; PREPARE TRANSACTION 'load'");
crash($node);
$node->start;
matches_heap($node, 'events', 'crash with a prepared transaction');
sql($node, "CALL columnstore.compact('events'); VACUUM events");
like((try_sql($node, "SET lock_timeout = 20; $_"))[1], qr/55P03/, "it still blocks $_")
  for 'DELETE FROM events WHERE id = 1', 'DELETE FROM events WHERE id = 9', "INSERT INTO events (id) VALUES ($nrows)";
sql($node, "COMMIT PREPARED 'load'; INSERT INTO events_heap $rows; DELETE FROM events_heap WHERE id % 9 = 0");
matches_heap($node, 'events', 'prepared transaction committed');

# Pages that the crashes orphaned are used again or given back.
sql($node, "DROP INDEX events_id_idx; CREATE TABLE fresh USING columnstore AS SELECT * FROM events_heap ORDER BY id");
sql($node, "CALL columnstore.compact(major => true); VACUUM events, fresh") for 1 .. 2;
cmp_ok(sql($node, "SELECT pg_relation_size('events')::float8 / pg_relation_size('fresh')"),
	'<', 1.5, 'crashes leave no space behind');
crash($node);
$node->start;
matches_heap($node, 'events', 'crash after compaction');

done_testing();
