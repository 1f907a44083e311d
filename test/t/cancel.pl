# Long work can be cancelled at any point, and leaves the session usable and the table as it was.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql try_sql wait_until create_twins sample_rows fingerprint matches_heap);
use Test::More;

my $node = start_node('main', conf => ['columnstore.tablet_rows = 20000']);
create_twins($node, 'events');
sql($node, 'INSERT INTO events_heap ' . sample_rows(1, 100000) . '; INSERT INTO events TABLE events_heap');

# None of these would finish within the test's time limit.
my $parallel = 'SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;';
my $slow = 'length(md5(repeat(address, 500000)))';
my %endless = (
	'load' => 'INSERT INTO events (id) SELECT generate_series(1, 1000000000000) % 1000',
	'filter' => "SELECT id FROM events WHERE $slow = 0",
	'aggregate' => "SELECT city, sum($slow) FROM events GROUP BY 1",
	'parallel aggregate' => "$parallel SELECT city, sum($slow) FROM events GROUP BY 1",
	'join' => 'SELECT count(*) FROM events a JOIN events b USING (city) JOIN events c USING (city)
		WHERE a.id + b.id + c.id = 0',
	'update' => "UPDATE events SET batch = $slow");
for my $name (sort keys %endless)
{
	my $session = Columnstore::Session->new($node);
	my $pid = $session->run('SELECT pg_backend_pid()');
	$session->feed("$endless{$name};\n");
	wait_until($node, "state = 'active' AND now() - query_start > '0.2 s' FROM pg_stat_activity WHERE pid = $pid");
	sql($node, "SELECT pg_cancel_backend($pid)");
	my ($output, $errors) = $session->finish('SELECT count(*) FROM events;');
	like($errors, qr/\A[^\n]*ERROR:  57014(?!.*(WARNING|ERROR))/s, "$name: cancelled");
	is($output, 100000, "$name: the session goes on");
}
matches_heap($node, 'events', 'after cancels');

# These change no row, so it does not matter where the time-out strikes, or whether it does.
my @harmless = (
	'BEGIN; INSERT INTO events TABLE events_heap; ROLLBACK',
	'BEGIN; DELETE FROM events WHERE id % 3 = 0; ROLLBACK',
	'UPDATE events SET batch = batch WHERE id % 20 = 0',
	"CALL columnstore.compact('events')",
	"CALL columnstore.compact('events', major => true)",
	'VACUUM (ANALYZE) events',
	'VACUUM FULL events',
	"SET columnstore.memory_budget = '1MB'; SELECT count(*) FROM (SELECT FROM events GROUP BY address, at) s",
	"$parallel SELECT count(DISTINCT address) FROM events");
my $script = join '', map {
	sprintf "SET statement_timeout = %d;\n%s;\nRESET ALL;\n", 2**rand 7, $harmless[ $_ % @harmless ]
} 1 .. 8 * @harmless;
my ($output, $errors) = try_sql($node, "${script}RESET ALL;\n" . fingerprint('events'));
like($errors, qr/ERROR:  57014/, 'time-outs strike');
is(join("\n", $errors =~ /((?:WARNING|ERROR|FATAL):  (?!57014|25P0[12]).*)/g), '', 'and cause no other trouble');
is((split /\n/, $output)[-1], sql($node, fingerprint('events_heap')), 'their session sees the right rows');
matches_heap($node, 'events', 'after time-outs');
is(sql($node, 'SELECT count(*) FROM pg_ls_tmpdir()'), 0, 'no temporary file is left');

done_testing();
