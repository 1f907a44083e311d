# States that no quick workload brings about, written into the metapage: the last row ids, and a first write that a
# crash has cut short.
use v5.36;
use Columnstore::Test qw(start_node sql try_sql create_twins on_twins sample_rows matches_heap);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $page_size = 8192;
my $end_of_ids = (2**32 - 10) * 256;
my $node = start_node('main', conf => [ 'columnstore.tablet_rows = 1024', 'statement_timeout = 60s' ]);

sub edit_file ($table, $edit)
{
	my $path = $node->data_dir . '/' . sql($node, "SELECT pg_relation_filepath('$table')");
	$node->stop;
	my $bytes = $edit->(slurp_file($path));
	unlink $path;
	append_to_file($path, $bytes);
	return $node->start;
}

# docs/storage-format.md gives the offsets.
sub with_next_id ($bytes, $id)
{
	substr $bytes, 56, 8, pack 'Q<', $id;
	my $page = substr $bytes, 0, $page_size;
	IPC::Run::run([ '/usr/bin/python3', '-c', <<~'PYTHON' ], \$page, \my $checksum) or die 'could not compute the checksum';
		import ctypes, struct, sys
		page = sys.stdin.buffer.read()
		lower, upper, end = struct.unpack_from("<12xHH14xH", page)
		xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
		salt = ((lower << 16 | upper) + 1) * 0x9E3779B97F4A7C15 >> 32
		print((xxh3(page[28:end], ctypes.c_size_t(end - 28)) ^ salt) & 0xFFFFFFFF)
		PYTHON
	substr $bytes, 24, 4, pack 'L<', $checksum;
	return $bytes;
}

create_twins($node, 't');
on_twins($node, 't', 'CREATE UNIQUE INDEX ON TWIN (id); INSERT INTO TWIN ' . sample_rows(1, 100));
sql($node, "CALL columnstore.compact('t')");
edit_file('t', sub ($bytes) { return with_next_id($bytes, $end_of_ids - 4000) });

on_twins($node, 't', "INSERT INTO TWIN @{[ sample_rows(101, 2100) ]}; UPDATE TWIN SET batch = -1 WHERE id % 50 = 0");
cmp_ok(sql($node, 'SELECT (ctid::text::point)[0] FROM t WHERE id = 50'), '>', 2**32 - 30, 'new rows have the last ids');
matches_heap($node, 't', 'with the last ids');
my $total = "SELECT count(*), sum(id), sum(batch) FROM TWIN";
my $some = "$total WHERE id BETWEEN 90 AND 2000";
my $plain = 'SET columnstore.vectorize = off; SET enable_seqscan = off;';
for (
	[ 'an index scan', "$plain SET enable_bitmapscan = off; $some" ],
	[ 'a bitmap scan', "$plain SET enable_indexscan = off; $some" ],
	[ 'a scan by ctid', "$total WHERE ctid = ANY (ARRAY(SELECT ctid FROM TWIN))" ],
	[ 'a sample', "$total TABLESAMPLE BERNOULLI (100)" ])
{
	my ($name, $query) = @$_;
	is(sql($node, $query =~ s/TWIN/t/gr), sql($node, $query =~ s/TWIN/t_heap/gr), "$name finds them");
}

my $run_out = qr/54000: columnstore table "t" has run out of row ids\nHINT:  Run VACUUM FULL/;
like((try_sql($node, $_))[1], $run_out, 'refused: ' . substr $_, 0, 20)
  for "COPY t (id) FROM PROGRAM 'seq 3001 6000'", 'INSERT INTO t ' . sample_rows(3001, 6000), 'UPDATE t SET batch = 0';
on_twins($node, 't', 'DELETE FROM TWIN WHERE id % 7 = 0; VACUUM TWIN');
matches_heap($node, 't', 'without ids, after a deletion and VACUUM');
on_twins($node, 't', 'VACUUM FULL TWIN; INSERT INTO TWIN ' . sample_rows(3001, 6000));
matches_heap($node, 't', 'renumbered');

create_twins($node, 'blank');
edit_file('blank', sub ($bytes) { return "\0" x (5 * $page_size) });
matches_heap($node, 'blank', 'blank pages are an empty table');
on_twins($node, 'blank', 'VACUUM TWIN; INSERT INTO TWIN ' . sample_rows(1, 1500));
matches_heap($node, 'blank', 'which takes rows');
edit_file('blank', sub ($bytes) { return "\0" x (2 * $page_size) . substr $bytes, 2 * $page_size });
like((try_sql($node, 'SELECT count(*) FROM blank'))[1], qr/XX001/, 'a blank metapage before a written page is damage');

done_testing();
