# Sketches in columns, with the hll and tdigest extensions.
# Packages: postgresql-N-hll postgresql-N-tdigest
use v5.36;
use Columnstore::Test qw(start_node sql on_twins sample_rows matches_heap);
use Test::More;

my $node = start_node('main', conf => [ 'parallel_setup_cost = 0', 'min_parallel_table_scan_size = 0' ]);
if (sql($node, "SELECT count(*) FROM pg_available_extensions WHERE name IN ('hll', 'tdigest')") < 2)
{
	Test::More->builder->skip('this PostgreSQL lacks hll or tdigest');
	done_testing();
	exit;
}

sql($node, <<"SQL");
CREATE EXTENSION hll;
CREATE EXTENSION tdigest;
CREATE TABLE raw USING columnstore AS ${\ sample_rows(1, 100_000)};
CREATE TABLE raw_heap USING heap AS TABLE raw;
CREATE TABLE summary (batch int, city text, addresses hll, weights tdigest) USING columnstore;
CREATE TABLE summary_heap (LIKE summary) USING heap;
ANALYZE;
SQL
on_twins($node, 'summary',
	'INSERT INTO TWIN SELECT batch, city, hll_add_agg(hll_hash_text(address)), tdigest(weight, 1000) FROM raw_heap GROUP BY 1, 2');
on_twins($node, 'summary', "UPDATE TWIN SET addresses = addresses || hll_hash_text('home') WHERE batch % 10 = 0");
sql($node, "CALL columnstore.compact('summary', major => true)");
sql($node, 'ANALYZE');
matches_heap($node, 'summary', 'stored sketches');

sub answers_in_batches ($table, $query, $name)
{
	my ($ours, $heaps) = map { $query =~ s/TWIN/$_/r } $table, "${table}_heap";
	like(sql($node, "EXPLAIN $ours"), qr/ColumnstoreAgg/, "$name: the batch engine aggregates");
	return is(sql($node, $ours), sql($node, $heaps), "$name: as on heap");
}

answers_in_batches('summary', 'SELECT city, hll_cardinality(hll_union_agg(addresses)) FROM TWIN GROUP BY 1 ORDER BY 1',
	'union of stored hll');
answers_in_batches('raw', 'SELECT city, #hll_add_agg(hll_hash_text(address)) FROM TWIN GROUP BY 1 ORDER BY 1', 'hll of rows');

# A t-digest depends on the order of its input.  The median weight is the root of 50,000.
answers_in_batches('summary', 'SELECT abs(tdigest_percentile(weights, 0.5) - 223.6) < 2 FROM TWIN', 'stored t-digests');
answers_in_batches('raw', 'SELECT abs(tdigest_percentile(weight, 1000, 0.5) - 223.6) < 2 FROM TWIN', 't-digest of rows');
is(sql($node, 'SELECT abs(tdigest_percentile(weights, 0.5) - 223.6) < 2 FROM summary'), 't', 'the median is right');

done_testing();
