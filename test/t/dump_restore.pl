# pg_dump and pg_upgrade carry the rows, the access method and the options.
use v5.36;
use Columnstore::Test qw(initdb_options start_node sql sample_rows fingerprint is_sound);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('old');
my $rows = sample_rows(1, 20000);
sql($node, <<"SQL");
SET default_table_access_method = columnstore;
CREATE TABLE events AS $rows;
SELECT columnstore.configure('events', order_by => 'city, at');
ALTER TABLE events ADD PRIMARY KEY (id), DROP weight, ADD note text DEFAULT 'none', ADD nothing int;
CALL columnstore.compact('events', major => true);
DELETE FROM events WHERE id % 10 = 0;
UPDATE events SET note = E'two\\nlines' WHERE id % 501 = 0;
CREATE TABLE "Odd 'name" (id int REFERENCES events, twice int GENERATED ALWAYS AS (id * 2) STORED);
INSERT INTO "Odd 'name" VALUES (1), (2), (NULL);
CREATE TABLE empty (id int);
CREATE TABLE parts (LIKE events) PARTITION BY RANGE (id);
SELECT columnstore.configure('parts', 'at DESC, id', 'off, city', 'address zstd', false);
CREATE TABLE part1 PARTITION OF parts FOR VALUES FROM (0) TO (15000);
CREATE TABLE part2 PARTITION OF parts DEFAULT USING heap;
INSERT INTO parts TABLE events;
CREATE MATERIALIZED VIEW cities AS SELECT city, count(*) FROM events GROUP BY 1;
SQL

my @tables = ('events', q{"Odd 'name"}, qw(empty part1 part2 cities));

# A table's access method, options and rows.
sub describe ($server, $database, $table)
{
	my $oid = "\$\$$table\$\$::regclass";
	return $server->safe_psql($database, <<"SQL" . fingerprint($table));
SELECT amname FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE c.oid = $oid;
SELECT order_by, bloom, compression, auto_compact FROM columnstore.tables WHERE table_name = $oid;
SQL
}

my %expected = map { $_ => describe($node, 'postgres', $_) } @tables;
like($expected{events}, qr/^columnstore\n.*city.*at.*\n18000\|/, 'the description has method, options and rows');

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
	is(describe($node, $way, $_), $expected{$_}, "$way: $_ is as it was") for @$restored;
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

my $new = PostgreSQL::Test::Cluster->new('new');
$new->init(extra => [ initdb_options($new) ]);
$node->stop;
my $programs = $node->config_data('--bindir');
command_ok(
	[
		'pg_upgrade', '--no-sync', '-b', $programs, '-B', $programs, '-d', $node->data_dir, '-D', $new->data_dir,
		'-s', $new->host, '-p', $node->port, '-P', $new->port
	],
	'pg_upgrade');
$new->start;
is(describe($new, 'postgres', $_), $expected{$_}, "upgrade: $_ is as it was") for @tables;
is(sql($new, 'UPDATE events SET batch = -1 WHERE id < 3; VACUUM events; SELECT count(*) FROM events WHERE batch < 0'),
	2, 'the upgraded table takes writes');
is_sound($new, 'events', 'upgrade');

done_testing();
