# Tables at PostgreSQL's limits: 1,600 columns, no columns, many rows, many lockers and very large values.
# TEST_VALUE_MB sets the size of those.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql try_sql wait_until on_twins matches_heap is_sound);
use Test::More;

my $node = start_node('main', conf => [ 'jit = off', 'max_prepared_transactions = 320', 'max_parallel_workers_per_gather = 0' ]);

sub create ($table, $columns)
{
	return sql($node, "CREATE TABLE $table ($columns) USING columnstore; CREATE TABLE ${table}_heap ($columns) USING heap");
}

# Narrow types, because a heap row must fit in a page.
my @kinds = ([ int4 => 'id * N' ], [ int2 => 'NULLIF((id + N) % 5, 0)' ], [ text => 'chr(65 + id / N % 26)' ], [ bool => 'id % N = 0' ]);
my $values = join ', ', map { $kinds[ $_ % 4 ][1] =~ s/\bN\b/$_/gr } 1 .. 1599;
create('wide', 'id int, ' . join ', ', map { "c$_ $kinds[$_ % 4][0]" } 1 .. 1599);
on_twins($node, 'wide', "INSERT INTO TWIN SELECT id, $values FROM generate_series($_) id") for '1, 3000', '3001, 3002';
matches_heap($node, 'wide', '1,600 columns');
on_twins($node, 'wide', 'UPDATE TWIN SET c1596 = -1 WHERE id % 100 = 0; DELETE FROM TWIN WHERE c1597 IS NULL');
sql($node, "CALL columnstore.compact('wide', major => true); ANALYZE wide");
matches_heap($node, 'wide', '1,600 columns, changed and compacted');
my $sums = 'SELECT c1598, ' . join(', ', map { 'sum(c' . 4 * $_ . ')' } 1 .. 399) . ' FROM TWIN GROUP BY 1 ORDER BY 1';
is(sql($node, $sums =~ s/TWIN/wide/r), sql($node, $sums =~ s/TWIN/wide_heap/r), '399 sums over them');
like((try_sql($node, 'ALTER TABLE wide ADD one_more int'))[1], qr/54011/, 'column 1,601 is refused');

create('nothing', '');
on_twins($node, 'nothing', 'INSERT INTO TWIN SELECT FROM generate_series(1, 50000); INSERT INTO TWIN DEFAULT VALUES');
sql($node, "CALL columnstore.compact('nothing')");
matches_heap($node, 'nothing', 'no columns');

# One value that compresses well and one that does not, among small ones.
my $megabytes = $ENV{TEST_VALUE_MB} // 64;
sql($node, <<"SQL");
CREATE TABLE source (id int, body bytea);
ALTER TABLE source ALTER body SET STORAGE external;
INSERT INTO source SELECT id, int4send(id) FROM generate_series(3, 5000) id;
INSERT INTO source SELECT 1, repeat('0123456789abcdef', 65536 * $megabytes)::bytea;
INSERT INTO source SELECT 2, string_agg(sha512(int4send(n)), '') FROM generate_series(1, 4096 * $megabytes) n;
CREATE TABLE large (LIKE source) USING columnstore;
SQL
my $digest = 'SELECT count(*), sum(length(body)), sum(hashtext(md5(body))) FROM';
my $expected = sql($node, "$digest source");
my %loads = (
	'in one statement' => 'INSERT INTO large TABLE source',
	'row by row' => join(';', map { "INSERT INTO large SELECT * FROM source WHERE id $_" } '= 1', '= 2', '> 2'));
for my $way (sort keys %loads)
{
	sql($node, "TRUNCATE large; $loads{$way}");
	is(sql($node, "$digest large"), $expected, "a value of $megabytes MB, loaded $way");
}
sql($node, 'DROP TABLE source; UPDATE large SET id = -id WHERE id = 2');
is(sql($node, "$digest large"), $expected, 'it outlives its source and an update');
sql($node, "CALL columnstore.compact('large', major => true); VACUUM (ANALYZE) large");
is(sql($node, "$digest large"), $expected, 'and compaction');
is_sound($node, 'large', 'large values');
sql($node, "DELETE FROM large WHERE id < 3; CALL columnstore.compact('large', major => true); VACUUM large");
cmp_ok(sql($node, "SELECT pg_relation_size('large')"), '<', 2**20, 'deleting it gives its space back');

# The marks of one row's lockers fill a page.  Its neighbours move away, and one more locker waits.
sql($node, 'CREATE TABLE locked USING columnstore AS SELECT generate_series(1, 3) AS id');
sql($node, join '', map { "BEGIN; SELECT FROM locked WHERE id = 2 OR $_ = 1 FOR SHARE; PREPARE TRANSACTION '$_';" } 1 .. 312);
my $late = Columnstore::Session->new($node);
$late->feed("SELECT id FROM locked WHERE id = 2 FOR SHARE;\n");
wait_until($node, "count(*) = 1 FROM pg_locks WHERE NOT granted");
is(sql($node, 'SELECT count(*) FROM (SELECT FROM locked WHERE id <> 2 FOR SHARE) s'), 2, 'other rows can be locked meanwhile');
sql($node, join '', map {"ROLLBACK PREPARED '$_';"} 1 .. 312);
is_deeply([ $late->finish ], [ 2, '' ], 'the 313th locker of a row waits for the others');
is_sound($node, 'locked', 'many lockers');

# As page numbers, the blocks of these TIDs would lie past the file's last segment.
sql($node, <<'SQL');
CREATE TABLE long (id int) USING columnstore;
INSERT INTO long SELECT generate_series(1, 34000000);
CREATE INDEX ON long (id) WHERE id > 33900000;
SQL
my $bitmap = 'SET columnstore.vectorize = off; SET enable_seqscan = off; SET enable_indexscan = off; SET effective_io_concurrency = 8;';
my $tail = 'FROM long WHERE id > 33900000';
like(sql($node, "$bitmap EXPLAIN SELECT id $tail"), qr/Bitmap Heap Scan/, 'a bitmap scan is planned');
is(sql($node, "$bitmap SELECT count(*), max(ctid) > '(131072,0)' $tail"), '100000|t', 'it reads past 34 million row ids');

done_testing();
