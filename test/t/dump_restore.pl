# pg_dump and pg_restore carry the rows, the access method and the options.
use v5.36;
use Columnstore::Sample qw(create_sample describe describe_all definitions_work);
use Columnstore::Test qw(start_node sql);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');
create_sample($node);
my $expected = describe_all($node);
my @tables = sort keys %$expected;
like($expected->{events}, qr/^columnstore\n.*city.*at.*\nby city.*\n18000\|/, 'the description has method, options, rollups and rows');
like($expected->{clicks}, qr/payload.*\nkinds.*\nclicks.*100 years/s, 'and inverted indexes and policies');

my $dumps = PostgreSQL::Test::Utils::tempdir();
my %ways = (
	plain => [ [qw(--format=plain)], [qw(psql -Xq -v ON_ERROR_STOP=1 --file)], \@tables ],
	parallel => [ [qw(--format=directory --jobs=2)], [qw(pg_restore --exit-on-error --jobs=2)], \@tables ],
	one_transaction => [ [qw(--format=custom)], [qw(pg_restore --single-transaction)], \@tables ],
	one_table => [ [qw(--format=custom --table=events)], [qw(pg_restore --exit-on-error)], ['events'] ]);
for my $way (sort keys %ways)
{
	my ($dump, $restore, $restored) = @{ $ways{$way} };
	sql($node, "CREATE DATABASE $way TEMPLATE template0");
	$node->safe_psql($way, 'CREATE EXTENSION columnstore') if $way eq 'one_table';
	$node->command_ok([ 'pg_dump', @$dump, "--file=$dumps/$way", 'postgres' ], "$way: dump");
	$node->command_ok([ @$restore, "$dumps/$way", "--dbname=$way" ], "$way: restore");
	is(describe($node, $way, $_), $expected->{$_}, "$way: $_ is as it was") for @$restored;
	definitions_work($node, $way, $way) if @$restored > 1;
	sql($node, "DROP DATABASE $way WITH (FORCE)");
}

# A partitioned table's options are restored into a session that has opened no columnstore table.
sql($node, 'CREATE DATABASE parent_only TEMPLATE template0');
$node->safe_psql('parent_only', 'CREATE EXTENSION columnstore');
$node->command_ok([ qw(pg_dump --format=custom --table=parts), "--file=$dumps/parent", 'postgres' ], 'parent: dump');
$node->command_ok([ qw(pg_restore --exit-on-error --dbname=parent_only), "$dumps/parent" ], 'parent: restore');
is( $node->safe_psql(
		'parent_only', 'CREATE TABLE later PARTITION OF parts DEFAULT USING columnstore;
		SELECT order_by, bloom, compression, auto_compact FROM columnstore.tables'),
	'at DESC, id|off, city on|auto, address zstd|f',
	'parent: a new partition has its options');

done_testing();
