# A backend's memory stays bounded with wide rows, with many partitions and through long work.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql sample_rows);
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'memory is read from /proc' unless -r "/proc/$$/status";
my $node = start_node('main', conf => [ 'shared_buffers = 16MB', 'jit = off', 'max_parallel_workers_per_gather = 0' ]);

# The most memory that a new backend takes for some statements, in megabytes, and their output.
sub peak_of ($sql)
{
	my $session = Columnstore::Session->new($node);
	my $pid = $session->run('SELECT pg_backend_pid()');
	my $output = $session->run($sql);
	my ($kilobytes) = slurp_file("/proc/$pid/status") =~ /VmHWM:\s*(\d+)/;
	$session->finish;
	return (int $kilobytes / 1024, $output);
}

sub fits ($name, $limit, $sql, $expected = '')
{
	my ($peak, $output) = peak_of($sql);
	is($output, $expected, "$name: right answer");
	return cmp_ok($peak, '<', $limit, "$name: $peak MB");
}

sql($node, 'CREATE TABLE wide (id int, body text) USING columnstore');
fits('loading 1.2 GB of wide rows', 500, q{INSERT INTO wide SELECT g, g || repeat('0123456789', 20000) FROM generate_series(1, 6000) g});
fits('reading them', 500, "SELECT count(*), min(length(body)) FROM wide WHERE body LIKE '%9'", '6000|200001');
fits('rewriting them', 500, "DELETE FROM wide WHERE id % 4 = 0; CALL columnstore.compact('wide')");

sql($node, 'CREATE TABLE parts (id int, body text) PARTITION BY HASH (id);' . join '',
	map { "CREATE TABLE part$_ PARTITION OF parts FOR VALUES WITH (MODULUS 200, REMAINDER $_) USING columnstore;" } 0 .. 199);
fits('loading 1.2 GB into 200 partitions', 500,
	q{SET columnstore.tablet_rows = 500; INSERT INTO parts SELECT g, g || repeat('0123456789', 1000) FROM generate_series(1, 120000) g;
	  SELECT count(*) FROM parts}, 120000);

# A leak of 100 bytes for each row, or of 2 kB for each statement, would show.
sql($node, 'CREATE TABLE long USING columnstore AS ' . sample_rows(1, 500000) . '; CREATE INDEX ON long (id)');
my $plain = 'SET columnstore.vectorize = off;';
my $filter = "SELECT count(*) FROM long WHERE md5(address) || city <> '' AND price::text <> 'x'";
my ($base) = peak_of($filter =~ s/WHERE/WHERE id < 0 AND/r);
fits('a filter', $base + 50, $filter, 428572);
fits('the same, row by row', $base + 50, "$plain $filter", 428572);
fits('an index scan', $base + 50, "$plain SET enable_seqscan = off; $filter AND id > 0", 428572);
fits('row locks', $base + 50, 'SELECT count(*) FROM (SELECT FROM long FOR UPDATE) s', 500000);
fits('many statements in one transaction', $base + 50, <<'SQL');
CREATE TABLE small (id int PRIMARY KEY, n int) USING columnstore;
DO $$ BEGIN FOR i IN 1 .. 25000 LOOP
	INSERT INTO small VALUES (i, 0) ON CONFLICT DO NOTHING;
	UPDATE small SET n = (SELECT batch FROM long WHERE id = i * 19) WHERE id = i;
END LOOP; END $$
SQL

done_testing();
