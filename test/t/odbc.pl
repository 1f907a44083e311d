# psqlODBC gets from a columnstore table what it gets from heap.
# Packages: odbc-postgresql libdbd-odbc-perl
use v5.36;
use Columnstore::Test qw(start_node sql sample_rows fingerprint);
use DBI;
use Test::More;

my $node = start_node('main', conf => ['columnstore.tablet_rows = 5000']);
my $report = 'SELECT city, count(*), sum(price) FROM events WHERE id > ? AND {fn ucase(city)} LIKE ? GROUP BY 1 ORDER BY 1';

# What a client with some driver options sees, by step.
sub session ($method, $options)
{
	sql($node, "DROP TABLE IF EXISTS events; CREATE TABLE events USING $method AS @{[ sample_rows(1, 12000) ]};
		ALTER TABLE events ADD PRIMARY KEY (id)");
	my $db = DBI->connect(
		"dbi:ODBC:Driver=PostgreSQL Unicode;Server=@{[ $node->host ]};Port=@{[ $node->port ]};Database=postgres;CommLog=0;$options",
		scalar getpwuid $<, '', { RaiseError => 1, PrintError => 0, AutoCommit => 0, LongReadLen => 10000, odbc_ignore_named_placeholders => 1 });
	my %seen = (
		tables => $db->table_info(undef, 'public', '%', 'TABLE')->fetchall_arrayref,
		columns => $db->column_info(undef, 'public', 'events', '%')->fetchall_arrayref([ 0 .. 17 ]),
		key => [ $db->primary_key(undef, 'public', 'events') ]);

	my $insert = $db->prepare('INSERT INTO events (id, city, price) VALUES (?, ?, ?)');
	$seen{inserted} = $insert->execute_array({}, [ 12001 .. 12200 ], 'city 1', [ map { $_ % 9 ? $_ / 4 : undef } 1 .. 200 ]);
	$seen{updated} = $db->do(q{UPDATE events SET batch = ? WHERE at < {ts '2024-01-02 00:00:00'}}, undef, -1);
	$db->commit;
	$db->do('DELETE FROM events');
	$db->rollback;

	my $statement = $db->prepare($report);
	$seen{"report $_"} = $db->selectall_arrayref($statement, undef, 1000 * $_, 'CITY 1%') for 1 .. 7;
	$seen{'all rows'} = [ sort { $a->[0] <=> $b->[0] } @{ $db->selectall_arrayref('SELECT * FROM events') } ];
	$seen{contents} = $db->selectall_arrayref(fingerprint('events'));
	my $plan = join "\n", @{ $db->selectcol_arrayref("EXPLAIN $report", undef, 1, '%') };
	$db->commit;
	$db->disconnect;
	return (\%seen, $plan);
}

for my $options ('UseServerSidePrepare=1', 'UseServerSidePrepare=0;UseDeclareFetch=1;Fetch=500')
{
	my ($heap) = session('heap', $options);
	my ($seen, $plan) = session('columnstore', $options);
	is_deeply($seen->{$_}, $heap->{$_}, "$options: $_ as on heap") for sort keys %$heap;
	is_deeply([ $seen->{tables}[0][2], @{ $seen->{key} }, scalar @{ $seen->{'all rows'} } ], [ 'events', 'id', 12200 ],
		"$options: the table, its key and its rows are found");
	like($plan, qr/ColumnstoreAgg/, "$options: the report is vectorized");
}

done_testing();
