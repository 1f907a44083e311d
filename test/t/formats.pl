# Every version reads, and writes to, the tables that test/fixtures/make saved with earlier ones.
use v5.36;
use Columnstore::Test qw(start_node sql on_twins matches_heap);
use File::Basename;
use File::Copy;
use PostgreSQL::Test::Utils;
use Test::More;

my @archives = glob 'test/fixtures/format-*.tar.gz';
ok(@archives, 'there are saved tables');
for my $archive (@archives)
{
	my $name = basename($archive, '.tar.gz');
	my $files = PostgreSQL::Test::Utils::tempdir();
	system_or_bail('tar', '-xzf', $archive, '-C', $files);
	my $node = start_node($name);
	sql($node, "\\i $files/schema.sql");
	sql($node, "\\set am heap\n\\set name saved_heap\n\\i $files/rows.sql");

	# As pg_upgrade does: the file, the outcomes of its transactions, and a later transaction id and WAL position.
	my $file = sql($node, "SELECT pg_relation_filepath('saved')");
	$node->stop;
	copy("$files/table", $node->data_dir . "/$file") or die "table: $!";
	copy("$files/pg_xact", $node->data_dir . '/pg_xact/0001') or die "pg_xact: $!";
	system_or_bail(qw(pg_resetwal -x 0x200000 -l 000000010000000100000000), $node->data_dir);
	$node->start;

	matches_heap($node, 'saved', $name);
	is(sql($node, 'SELECT tablets > 1 AND log_rows > 0 AND dead_rows > 0 FROM columnstore.tables'), 't', "$name: rows in each state");
	# Another release of PostgreSQL makes the states of rollups anew.
	my $same_release = slurp_file("$files/schema.sql") =~ /database version (\d+)/ && $1 == $node->pg_version->major;
	my %plans = (
		'SELECT city, count(*), sum(price), avg(packed), stddev(id), max(at) FROM TWIN GROUP BY 1' =>
		  $same_release ? qr/Answered by Rollup/ : qr/Rollup: cities/,
		"SELECT id FROM TWIN WHERE tags @> '{tag77}'" => qr/Inverted Index/,
		"SELECT id FROM TWIN WHERE url = '/shop/1/item?id=2510'" => qr/Bloom/,
		"SELECT id FROM TWIN WHERE run = 2 AND city = 'city 5'" => qr/Skipped by Key/,
		"SELECT payload->>'os', sum((payload #>> '{items,0,n}')::int) FROM TWIN GROUP BY 1" => qr/ColumnstoreAgg/);
	for my $query (sort keys %plans)
	{
		is(sql($node, "$query ORDER BY 1" =~ s/TWIN/saved/r), sql($node, "$query ORDER BY 1" =~ s/TWIN/saved_heap/r), "$name: $query");
		like(sql($node, "EXPLAIN ANALYZE $query" =~ s/TWIN/saved/r), $plans{$query}, "$name: by $plans{$query}");
	}

	on_twins($node, 'saved', 'INSERT INTO TWIN SELECT * FROM TWIN WHERE id % 2 = 0; DELETE FROM TWIN WHERE id % 5 = 0');
	sql($node, 'CALL columnstore.compact(major => true); VACUUM (FREEZE) saved');
	matches_heap($node, 'saved', "$name, changed and compacted");
	$node->stop;
}

done_testing();
