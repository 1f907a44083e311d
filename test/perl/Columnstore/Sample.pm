# A database with some of everything that columnstore stores, for the tests of backups and upgrades.
package Columnstore::Sample;

use v5.36;
use Columnstore::Test qw(sql sample_rows fingerprint is_sound);
use Exporter 'import';
use Test::More;

our @EXPORT_OK = qw(create_sample change_sample describe describe_all is_restored);

my @tables = ('events', q{"Odd 'name"}, qw(empty part1 part2 cities));

sub create_sample ($node)
{
	my $rows = sample_rows(1, 20000);
	return sql($node, <<"SQL");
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
}

# Load, change and compact, which frees pages and reuses them, and leave marks and a log.  Each step is another number.
sub change_sample ($node, $step)
{
	return sql($node, <<"SQL");
INSERT INTO events (id, batch, city, at) SELECT id, batch, city, at FROM (@{[ sample_rows($step * 100000, $step * 100000 + 3000) ]}) s;
DELETE FROM events WHERE id % 100 = 10 + $step;
CALL columnstore.compact('events', major => true);
VACUUM events;
UPDATE events SET batch = -$step WHERE id % 700 = $step;
SELECT columnstore.configure('empty', bloom => '@{[ $step % 2 ? 'on' : 'off' ]}');
SQL
}

# A table's access method, options and rows.
sub describe ($node, $database, $table)
{
	my $oid = "\$\$$table\$\$::regclass";
	return $node->safe_psql($database, <<"SQL" . fingerprint($table));
SELECT amname FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE c.oid = $oid;
SELECT order_by, bloom, compression, auto_compact FROM columnstore.tables WHERE table_name = $oid;
SQL
}

sub describe_all ($node, $database = 'postgres')
{
	return { map { $_ => describe($node, $database, $_) } @tables };
}

# A server has what describe_all() once said, and takes writes.
sub is_restored ($node, $expected, $name)
{
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is_deeply(describe_all($node), $expected, "$name: all is as it was");
	change_sample($node, 9);
	is(sql($node, 'SELECT count(*) FROM events WHERE id >= 900000'), 2971, "$name: it takes writes");
	return is_sound($node, 'events', $name);
}

1;
