# A database with some of everything that columnstore stores, for the tests of backups and upgrades.
package Columnstore::Sample;

use v5.36;
use Columnstore::Test qw(sql sample_rows fingerprint is_sound);
use Exporter 'import';
use Test::More;

our @EXPORT_OK = qw(create_sample change_sample describe describe_all definitions_work is_restored);

my @tables = ('events', q{"Odd 'name"}, qw(empty part1 part2 cities clicks readings));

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
SELECT columnstore.configure('parts', time_column => 'at', ttl => '900 years', inverted => '{city}');
CREATE TABLE part1 PARTITION OF parts FOR VALUES FROM (0) TO (15000);
CREATE TABLE part2 PARTITION OF parts DEFAULT USING heap;
INSERT INTO parts TABLE events;
CREATE MATERIALIZED VIEW cities AS SELECT city, count(*) FROM events GROUP BY 1;
SELECT columnstore.add_rollup('events', 'by city', 'city', 'count(*), sum(price)');
SELECT columnstore.add_rollup('parts', 'daily', 'at::date', 'max(id)');

CREATE FUNCTION band(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN \$1 / 5; END';
CREATE TABLE clicks (gone int, id int, "Kind" int, at timestamp, tags text[], payload jsonb);
ALTER TABLE clicks DROP gone;
SELECT columnstore.add_rollup('clicks', 'kinds', 'band("Kind")', 'count(*), stddev(id), columnstore.approx_count_distinct(id)');
SELECT columnstore.configure('clicks', inverted => ARRAY['tags', \$\$payload->>'os'\$\$], time_column => 'at',
	cold_after => '1000 years', compact_after => '100 years', compact_query => 'SELECT * FROM rows WHERE id > 0');
ALTER TABLE clicks RENAME "Kind" TO kind;
INSERT INTO clicks SELECT id, batch, at, ARRAY[city, 't' || id % 999], jsonb_build_object('os', city, 'n', ARRAY[id]) FROM events;
CREATE TABLE readings AS SELECT id AS device, at FROM events WHERE id < 100;
SELECT columnstore.configure('readings', time_column => 'at', ttl => '100 years', keep_latest => 'device');
CALL columnstore.compact('clicks');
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

# A table's access method, options, rollups, policies and rows.
sub describe ($node, $database, $table)
{
	my $oid = "\$\$$table\$\$::regclass";
	return $node->safe_psql($database, <<"SQL" . fingerprint($table));
SELECT amname FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE c.oid = $oid;
SELECT order_by, bloom, compression, auto_compact, inverted FROM columnstore.tables WHERE table_name = $oid;
SELECT rollup_name, group_by, aggregates, problem FROM columnstore.rollups WHERE table_name = $oid ORDER BY 1;
SELECT * FROM columnstore.policies WHERE table_name = $oid;
SQL
}

sub describe_all ($node, $database = 'postgres')
{
	return { map { $_ => describe($node, $database, $_) } @tables };
}

# Queries use the rollup and the inverted indexes that are there, and then the policies act.
sub definitions_work ($node, $database, $name)
{
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $sql = sub ($text) { $node->safe_psql($database, $text) };
	my $report =
	  'SELECT band(kind), count(*), round(stddev(id), 6), columnstore.approx_count_distinct(id) FROM clicks GROUP BY 1 ORDER BY 1';
	my %plans = (
		$report => qr/Rollup: kinds/,
		"SELECT sum(id) FROM clicks WHERE tags @> '{t7}'" => qr/Inverted/,
		"SELECT count(*) FROM clicks WHERE payload->>'os' = 'city 3'" => qr/Inverted/);
	for my $query (sort keys %plans)
	{
		is($sql->($query), $sql->("SET columnstore.vectorize = off; $query"), "$name: $query");
		like($sql->("EXPLAIN ANALYZE $query"), $plans{$query}, "$name: by $plans{$query}");
	}
	like($sql->("CALL columnstore.compact('clicks'); EXPLAIN ANALYZE $report"), qr/Answered by Rollup/,
		"$name: after compaction the stored rollup answers");
	return is($sql->(<<'SQL'), "1\n90|2025-01-01 00:00:00", "$name: the policies act");
INSERT INTO clicks (id, at) VALUES (-1, '1900-01-01'), (-2, '2024-01-01');
INSERT INTO readings VALUES (-1, '1900-01-01'), (1, '2025-01-01');
CALL columnstore.compact('clicks', major => true);
CALL columnstore.compact('readings', major => true);
SELECT count(*) FROM clicks WHERE id < 0;
SELECT count(*), max(at) FROM readings;
SQL
}

# A server has what describe_all() once said, and takes writes.
sub is_restored ($node, $expected, $name)
{
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is_deeply(describe_all($node), $expected, "$name: all is as it was");
	definitions_work($node, 'postgres', $name);
	change_sample($node, 9);
	is(sql($node, 'SELECT count(*) FROM events WHERE id >= 900000'), 2971, "$name: it takes writes");
	return is_sound($node, 'events', $name);
}

1;
