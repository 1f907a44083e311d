# Every built-in type, and arrays of it, comes back with the bytes that heap keeps: by a whole scan and row by row,
# from tablets and from the log, on the AVX2 kernels and on the portable ones.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql seed);
use Test::More;

my $node = start_node('main', conf => [ 'jit = off', 'lc_monetary = C' ]);
sql($node, <<'SQL');
CREATE FUNCTION float4_of_bits(int4) RETURNS float4 STRICT LANGUAGE internal AS 'int4up';
CREATE FUNCTION float8_of_bits(int8) RETURNS float8 STRICT LANGUAGE internal AS 'int8up';
CREATE FUNCTION one_of(k int8, VARIADIC choices text[]) RETURNS text RETURN choices[(1 + k % cardinality(choices))::int];
CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad');
CREATE TYPE pair AS (number numeric, name text);
CREATE DOMAIN short_text AS varchar(5);
CREATE TABLE facts AS SELECT n % 10 AS a, n % 5 AS b FROM generate_series(1, 100) n;
CREATE STATISTICS facts ON a, b FROM facts;
ANALYZE facts;
SQL

# Expressions that can be cast to each type.  k is a small natural number, and h is 64 bits that follow from it.
my @strings = (
	q{'value ' || k}, q{repeat(md5(h::text), (k % 4)::int) || repeat(' ', (k % 3)::int)},
	q{one_of(k, '', ' ', 'é', '日本語', repeat('long ', 2000), 'https://example.org/' || h)});
my @instants = (
	q{timestamp '2024-01-01' + k * interval '1 s'}, q{timestamp '2000-01-01' + h / 100 * interval '1 us'},
	q{one_of(k, 'infinity', '-infinity', '4713-01-01 BC', '294276-12-30', 'epoch')});
my $floats = q{one_of(k, 'NaN', 'Infinity', '-Infinity', '0', '-0', '1e-45', '3.4e38', '0.1')};
my $points = q{format('((%s,%s),(%s,1),(0,%s))', k + 1, h, -k - 1, k / 7.0)};
my $snapshot = q{format('%s:%s:%s', k + 1, k + 9, k + 4)};
my %values = (
	aclitem => [q{one_of(k, '=r/' || current_user, 'pg_monitor=arw/' || current_user)}],
	bit => [ 'h::bit(64)', 'k::bit(3)' ],
	bool => ['h > 0'],
	box => ['box(point(k, h), point(-k, 0.5))'],
	bytea => [ 'int8send(h)', q{substr(sha512(int8send(h)), 1, (k % 65)::int)}, q{decode(repeat('00', (k % 9)::int), 'hex')} ],
	char => ['(h >> 56)::int'],
	cid => ['k::text'],
	cidr => [q{network(set_masklen(inet '10.0.0.0' + k, 24))}],
	circle => ['circle(point(h, k), k)'],
	date => [ q{date '2024-01-01' + k::int}, q{one_of(k, 'infinity', '-infinity', '4713-01-01 BC', '5874897-12-31')} ],
	float4 => [ 'k * 0.01', 'float4_of_bits((h >> 32)::int4)', $floats ],
	float8 => [ 'k * 0.01', 'float8_of_bits(h)', $floats, q{CASE WHEN h % 50 = 0 THEN float8_of_bits(h) ELSE k * 0.1 END} ],
	inet => [ q{inet '10.0.0.0' + k}, q{inet '2001:db8::' + (h >> 1 & 281474976710655)} ],
	int2 => [ 'k % 32768', 'h >> 48', q{one_of(k, '-32768', '32767', '0')} ],
	int2vector => [q{format('%s %s', k % 100, h >> 48)}],
	int4 => [ 'k', 'h >> 32', q{one_of(k, '-2147483648', '2147483647', '0')} ],
	int8 => [ 'k', 'h', 'h >> (k % 64)::int', q{one_of(k, '-9223372036854775808', '9223372036854775807', '0')} ],
	interval => [ q{k * interval '1 min'}, q{one_of(k, '1 mon', '30 days', '720 hours', '-178000000 years')} ],
	json => [q{format('{"k":  %s, "k": [%s]}', k, h)}],
	jsonb => [ q{jsonb_build_object('k', k, 'list', ARRAY[h, NULL])}, q{one_of(k, 'null', '1.0', '1.00', '{}', '[]', '""')} ],
	jsonpath => [q{format('$.a[%s] ? (@ > %s)', k, h)}],
	line => [q{format('{1,%s,%s}', k, h)}],
	lseg => ['lseg(point(k, h), point(0, 0))'],
	macaddr => [q{left(md5(h::text), 12)}],
	macaddr8 => [q{left(md5(h::text), 16)}],
	money => [ 'k * 0.01', 'h * 0.01' ],
	mood => [q{one_of(k, 'sad', 'ok', 'glad')}],
	numeric => [
		'k * 0.01', 'h', 'h * 1e-9', 'round(k / 8.0, (h & 7)::int)', 'h::numeric * h * 1e-20',
		q{one_of(k, 'NaN', 'Infinity', '-Infinity', '0', '0.000', '1.0', '1.00', '1e1000', '1e-1000', '10000', '0.0001')}
	],
	oidvector => [q{format('%s %s', k, h >> 32 & 4294967295)}],
	pair => [q{ROW(k * 0.5, NULLIF(h % 3, 0)::text)}],
	path => [$points],
	pg_dependencies => ['(SELECT stxddependencies FROM pg_statistic_ext_data)'],
	pg_lsn => [q{format('%s/%s', to_hex(k), to_hex(h & 4294967295))}],
	pg_mcv_list => ['(SELECT stxdmcv FROM pg_statistic_ext_data)'],
	pg_ndistinct => ['(SELECT stxdndistinct FROM pg_statistic_ext_data)'],
	pg_node_tree => [q{(SELECT prosqlbody FROM pg_proc WHERE proname = 'one_of')}],
	pg_snapshot => [$snapshot],
	point => ['point(k, h)'],
	polygon => [$points],
	tid => [q{format('(%s,%s)', h & 4294967295, k % 65536)}],
	time => [ q{time '00:00' + k * interval '1.000001 s'}, q{one_of(k, '00:00', '24:00')} ],
	timestamp => \@instants,
	timestamptz => \@instants,
	timetz => [q{format('%s+%s', time '00:00' + k * interval '1 s', k % 15)}],
	tsquery => [q{format('a%s & !b%s', k, k % 7)}],
	tsvector => [q{format('a%s:1 b%s:2A', k, h)}],
	txid_snapshot => [$snapshot],
	uuid => [ 'md5(h::text)', q{lpad(to_hex(k), 32, '0')} ],
	varbit => ['substring(h::bit(64) FOR (k % 65)::int)'],
	xid => ['(h & 4294967295)::text'],
	xid8 => ['(h::numeric + 9223372036854775808)::text'],
	xml => [q{format('<a n="%s">%s</a>', k, h)}],
	(map { $_ => \@strings } qw(text varchar bpchar name refcursor short_text)),
	# Only indexes can make values of these.
	(map { $_ => ['NULL'] } qw(gtsvector pg_brin_bloom_summary pg_brin_minmax_multi_summary)));

sub values_of ($type)
{
	return $values{$type} if $values{$type};
	return [ 'k', 'h & 4294967295' ] if $type =~ /^(oid|reg.*)$/;
	my ($subtype, $multi) = $type =~ /^(.*?)(multi)?range$/ or die "no values for type $type";
	my $bounds = $subtype =~ /^(date|ts)/ ? q{date '2024-01-01' + k::int, date '2024-01-01' + (k + k % 3)::int} : 'k, k + k % 3';
	return [qq{format('@{[ $multi ? '{[%s,%s)}' : '[%s,%s)' ]}', $bounds)}];
}

# Each pattern of k suits another encoding.  A NULL k makes a NULL value.
my $draw = '(hashint8extended(id, ' . seed() . ') & 1048575)';
my @patterns = ('7', 'id', 'id / 300', "$draw % 6", $draw, "CASE WHEN $draw % 5 > 0 THEN $draw % 1000 END");
my $nrows = 2100 + int rand 100;

sub model_query ($type, $has_array)
{
	my @columns;
	my $cast = $type eq 'bit' ? '"bit"' : qq{"$type"};
	for my $expression (@{ values_of($type) })
	{
		push @columns, map {
			my $value = $expression =~ s/\bh\b/hashint8extended(k, 0)/gr =~ s/\bk\b/k$_/gr;
			"CASE WHEN k$_ IS NOT NULL THEN ($value)::$cast END"
		} keys @patterns;
	}
	push @columns, "CASE id % 9 WHEN 0 THEN NULL WHEN 1 THEN '{}' ELSE ARRAY[$columns[4], NULL, $columns[5]] END" if $has_array;
	return 'SELECT id, ' . join(', ', map { "$columns[$_] AS c$_" } keys @columns)
	  . ' FROM (SELECT id, ' . join(', ', map { "($patterns[$_])::int8 AS k$_" } keys @patterns)
	  . " FROM generate_series(1, $nrows) id OFFSET 0) keys", scalar @columns;
}

my @types = split /\n/, sql($node, <<'SQL');
SELECT typname, typarray <> 0 AND typelem = 0 FROM pg_type t
WHERE typtype IN ('b', 'r', 'm') AND NOT EXISTS (SELECT FROM pg_type WHERE typarray = t.oid)
   OR typname IN ('mood', 'pair', 'short_text')
ORDER BY 1
SQL
cmp_ok(scalar @types, '>', 80, 'the catalog lists the types');

my $session = Columnstore::Session->new($node);
my $by_ctid = '(SELECT ctid FROM t WHERE id % 23 = 0 ORDER BY hashint4(id)) chosen, '
  . 'LATERAL (SELECT * FROM t WHERE t.ctid = chosen.ctid OFFSET 0) t';
my $nfetched = int($nrows / 23);
for (@types)
{
	my ($type, $has_array) = split /\|/;
	my ($query, $ncolumns) = model_query($type, $has_array eq 't');
	my ($ours, $heaps) = map { my $alias = $_; join ', ', map { "$alias.c$_" } 0 .. $ncolumns - 1 } qw(t model);
	my $count = "SELECT count(*), count(*) FILTER (WHERE record_image_eq(ROW($ours), ROW($heaps)))";
	my $reads = join ';', map {
		"SET columnstore.simd = $_; $count FROM t JOIN model USING (id); $count FROM $by_ctid JOIN model USING (id)"
	} qw(on off);
	my $expected = join "\n", ("$nrows|$nrows", "$nfetched|$nfetched") x 2;

	$session->run("CREATE TABLE model USING heap AS $query; CREATE TABLE t (LIKE model) USING columnstore");
	for my $simd (qw(on off))
	{
		$session->run("SET columnstore.simd = $simd; TRUNCATE t; INSERT INTO t SELECT * FROM model WHERE id > 50;
			CALL columnstore.compact('t'); INSERT INTO t SELECT * FROM model WHERE id <= 50");
		is($session->run($reads), $expected, "$type, written with simd $simd");
	}
	if ($type eq 'int4')
	{
		like($session->run("EXPLAIN $count FROM t JOIN model USING (id)"), qr/Custom Scan \(Columnstore/, 'scans are vectorized');
		like($session->run("EXPLAIN SELECT t.* FROM $by_ctid"), qr/Tid Scan on t/, 'rows are fetched one by one');
		cmp_ok($session->run('SELECT count(*) FROM columnstore.tablets'), '>', 0, 'they lie in tablets');
	}
	$session->run('DROP TABLE t, model');
}
$session->finish;

done_testing();
