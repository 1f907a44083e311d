# With nothing preloaded or scheduled, workers compact what is written, and leave when nothing is left to do.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql try_sql wait_until create_twins on_twins sample_rows matches_heap crash);
use Columnstore::Workers qw(worker_conf status wait_until_compact wait_until_no_worker);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => [ worker_conf(), 'max_prepared_transactions = 2', 'max_locks_per_transaction = 256' ]);

sub insert_singly ($table, $first, $last)
{
	return on_twins($node, $table, join ';', map { 'INSERT INTO TWIN ' . sample_rows($_, $_ + 49) }
		  grep { $_ % 50 == $first % 50 } $first .. $last);
}

create_twins($node, 'events');
sql($node, "SELECT columnstore.configure('events', order_by => 'city, id')");
insert_singly('events', 1, 30000);
wait_until_compact($node, 'events');
wait_until_no_worker($node);
matches_heap($node, 'events', 'inserts');
cmp_ok(status($node, 'events', 'file_bytes'), '<', sql($node, "SELECT pg_relation_size('events_heap') / 2"),
	'the file has shrunk');
is(status($node, 'events', 'last_compaction IS NOT NULL, last_error IS NULL'), 't|t', 'the compaction is recorded');

my $full_size = status($node, 'events', 'file_bytes');
on_twins($node, 'events', 'DELETE FROM TWIN WHERE id % 10 > 0');
wait_until_compact($node, 'events', "file_bytes < $full_size / 3");
matches_heap($node, 'events', 'a delete');

on_twins($node, 'events', 'UPDATE TWIN SET batch = -1 WHERE id <= 9000');
wait_until_compact($node, 'events');
matches_heap($node, 'events', 'an update');

wait_until_no_worker($node);
sql($node, 'BEGIN; INSERT INTO events ' . sample_rows(1, 20000) . '; ROLLBACK');
wait_until_compact($node, 'events', "file_bytes < $full_size / 3");
matches_heap($node, 'events', 'an aborted load');

my $written = status($node, 'events', 'compacted_rows');
sql($node, "SELECT columnstore.configure('events', order_by => 'at DESC')");
wait_until_compact($node, 'events', "compacted_rows >= $written + 3000");
is(sql($node, 'SELECT id FROM events LIMIT 1'), 30000, 'a new key sorts the rows again');

# A long log does not wait for writes to stop, nor for the interval.
create_twins($node, 'busy');
sql($node, "ALTER SYSTEM SET columnstore.autocompact_interval = '1h'");
$node->restart;
my $writer = Columnstore::Session->new($node);
my $nbatches = 0;
while ($writer->run("SELECT compacted_rows FROM columnstore.status_info('busy')") < 16384 && $nbatches < 10000)
{
	$writer->run('INSERT INTO busy ' . sample_rows(1, 100));
	$nbatches++;
}
$writer->finish;
cmp_ok($nbatches, '<', 10000, 'a busy table is compacted once its log is long');
cmp_ok(status($node, 'busy', 'compactions'), '<', 5, 'and not for every few rows');
is(sql($node, 'SELECT count(*) FROM busy'), 100 * $nbatches, 'and keeps its rows');
sql($node, 'ALTER SYSTEM RESET columnstore.autocompact_interval');
$node->restart;

# What an old snapshot or a prepared transaction holds up is done once they are gone, with no further write.
my $reader = Columnstore::Session->new($node);
$reader->run('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM events');
insert_singly('events', 30001, 33000);
on_twins($node, 'events', 'DELETE FROM TWIN WHERE id <= 30000');
wait_until($node, "log_rows = 0 FROM columnstore.tables WHERE table_name = 'events'::regclass");
wait_until_no_worker($node);
is($reader->run('SELECT count(*), max(id) FROM events'), '3000|30000', 'an old snapshot keeps its rows');
$reader->finish;
wait_until_compact($node, 'events');
matches_heap($node, 'events', 'after an old snapshot');

sql($node, 'BEGIN; INSERT INTO events ' . sample_rows(1, 5000) . "; PREPARE TRANSACTION 'doomed'");
sql($node, "BEGIN; CREATE TABLE fresh (id int) USING columnstore; INSERT INTO fresh VALUES (1); PREPARE TRANSACTION 'new'");
wait_until($node, "log_rows = 0 FROM columnstore.tables WHERE table_name = 'events'::regclass");
sql($node, "COMMIT PREPARED 'new'");
wait_until_no_worker($node);
sql($node, "ROLLBACK PREPARED 'doomed'");
wait_until_compact($node, $_) for qw(events fresh);
matches_heap($node, 'events', 'prepared transactions');

# Opting out.  Once a later write to another table has been dealt with, these would have been.
sql($node, <<'SQL');
CREATE TABLE manual (id int) USING columnstore;
SELECT columnstore.configure('manual', auto_compact => false);
INSERT INTO manual VALUES (1);
SQL
my $temporary = Columnstore::Session->new($node);
$temporary->run('CREATE TEMP TABLE mine (id int) USING columnstore; INSERT INTO mine VALUES (1)');
sql($node, "SELECT columnstore.configure('fresh', order_by => 'id'); INSERT INTO fresh VALUES (2)");
wait_until_compact($node, 'fresh');
wait_until_no_worker($node);
is(status($node, 'manual', 'log_rows, compactions'), '1|0', 'auto_compact => false leaves a table alone');
is($temporary->run("SELECT log_rows FROM columnstore.table_info('mine')"), 1, 'so is a temporary table');
$temporary->finish;
sql($node, "SELECT columnstore.reset('manual')");
wait_until_compact($node, 'manual');

# Truncation takes a lock that ends the queries of standbys.
sql($node, 'CREATE TABLE roomy USING columnstore WITH (vacuum_truncate = off) AS ' . sample_rows(1, 30000));
my $loaded_size = status($node, 'roomy', 'file_bytes');
sql($node, 'DELETE FROM roomy');
wait_until_compact($node, 'roomy');
cmp_ok(status($node, 'roomy', 'file_bytes'), '>=', $loaded_size, 'vacuum_truncate = off keeps the file as long as it is');

my (undef, $notices) = try_sql($node, <<'SQL');
SET columnstore.autocompact = off; SET client_min_messages = notice;
SELECT columnstore.configure('roomy', auto_compact => false);
INSERT INTO roomy (id) VALUES (1), (2);
CALL columnstore.compact('roomy', verbose => true);
SQL
like($notices, qr/NOTICE: .*"roomy": moved 1 log page.*NOTICE: .*wrote 2 rows, and went from \d{3} to \d pages/s,
	'a verbose call says what it did');

# More tables in one transaction than can be posted.
sql($node, 'CREATE TABLE parts (id int) PARTITION BY HASH (id);' . join ';',
	map { "CREATE TABLE part_$_ PARTITION OF parts FOR VALUES WITH (MODULUS 1200, REMAINDER $_) USING columnstore" } 0 .. 1199);
sql($node, 'INSERT INTO parts SELECT generate_series(1, 30000)');
wait_until($node, 'count(*) = 0 FROM columnstore.visible_tables, columnstore.table_info(table_name) WHERE log_rows > 0');
is(sql($node, 'SELECT count(*), sum(id) FROM parts'), '30000|450015000', 'each of many partitions is compacted');
sql($node, 'DROP TABLE parts');

# After a crash, reading is enough.
wait_until_no_worker($node);
sql($node, 'SET columnstore.autocompact = off; ' . join ';', map { "INSERT INTO $_ " . sample_rows(1, 500) } qw(events events_heap));
crash($node);
$node->start;
wait_until_compact($node, 'events');
matches_heap($node, 'events', 'after a crash');

unlike(slurp_file($node->logfile), qr/WARNING|ERROR|PANIC|TRAP:|terminated by signal/, 'the log has no complaint');

done_testing();
