# Damage anywhere in a table's file raises data_corrupted, or touches nothing that is read.  It never crashes the server
# or changes an answer.  The server has no data checksums.  TEST_DAMAGES sets the number of damaged tables.
use v5.36;
use Columnstore::Test qw(start_node sql try_sql sample_rows fingerprint);
use PostgreSQL::Test::Utils;
use Test::More;

my $page_size = 8192;
my $ntables = $ENV{TEST_DAMAGES} // 150;
my $node = start_node('main', conf => [ 'columnstore.tablet_rows = 1500', 'max_parallel_workers_per_gather = 0' ]);

# Every table gets a copy of one file, with two tablets, some marks and some rows in the log.
sql($node, 'CREATE TABLE original USING columnstore AS ' . sample_rows(1, 3000));
sql($node, "CALL columnstore.compact('original'); VACUUM (FREEZE) original");
sql($node, 'DELETE FROM original WHERE id % 29 = 0; UPDATE original SET batch = -1 WHERE id % 101 = 0');
sql($node, join ';', map { "CREATE TABLE damaged_$_ (LIKE original) USING columnstore" } 0 .. $ntables + 1);

sub path_of ($table) { return $node->data_dir . '/' . sql($node, "SELECT pg_relation_filepath('$table')") }

sub questions ($table)
{
	return (
		fingerprint($table),
		"SET columnstore.vectorize = off; @{[ fingerprint($table) ]}; RESET columnstore.vectorize",
		"SELECT count(*), min(id), max(at), sum(batch), sum(price) FROM $table",
		"SELECT count(*), min(address) FROM $table WHERE city = 'city 3' AND price > 10",
		"SELECT sum(id) FROM $table WHERE address IN (md5('77') || ' street', md5('2900') || ' street')",
		"SELECT count(*), min(address) FROM $table WHERE ctid = '(8,100)'");
}

# Each takes the file's bytes and an offset, and changes the bytes.
my %damages = (
	'one bit' => sub ($bytes, $at) { vec($$bytes, 8 * $at + int rand 8, 1) ^= 1 },
	'random bytes' => sub ($bytes, $at) { substr($$bytes, $_, 1, chr rand 256) for grep { $_ < length $$bytes } $at .. $at + 15 },
	'all ones' => sub ($bytes, $at) { vec($$bytes, $at / 4, 32) = 0xffffffff },
	'a bit near the start of a page' => sub ($bytes, $at) { vec($$bytes, 8 * ($at - $at % $page_size) + int rand 1024, 1) ^= 1 },
	'a bit near the end of a page' => sub ($bytes, $at) { vec($$bytes, 8 * ($at | $page_size - 1) - int rand 256, 1) ^= 1 },
	'a zeroed page' => sub ($bytes, $at) { substr $$bytes, $at - $at % $page_size, $page_size, "\0" x $page_size },
	'another page in its place' => sub ($bytes, $at) {
		my $other = $page_size * int rand length($$bytes) / $page_size;
		substr $$bytes, $at - $at % $page_size, $page_size, substr $$bytes, $other, $page_size;
	},
	'the end cut off' => sub ($bytes, $at) { $$bytes = substr $$bytes, 0, $page_size * (1 + int $at / $page_size) });
my @kinds = sort keys %damages;

my @expected = map { sql($node, $_) } questions('original');
my @paths = split /\n/, sql($node, "SELECT pg_relation_filepath('damaged_' || n) FROM generate_series(0, $ntables + 1) n");
my $original = path_of('original');
$node->stop;
$original = slurp_file($original);

sub write_table ($n, $bytes)
{
	unlink $node->data_dir . "/$paths[$n]";
	return append_to_file($node->data_dir . "/$paths[$n]", $bytes);
}

# The first tables cover every page, since a few of them matter most.
my @descriptions;
my $npages = length($original) / $page_size;
for my $n (1 .. $ntables)
{
	my ($bytes, $kind) = ($original, $kinds[ rand @kinds ]);
	my $page = $n <= $npages ? $n - 1 : rand() < 0.3 ? (0, 1, $npages - 1)[ rand 3 ] : int rand $npages;
	my $at = $page * $page_size + int rand $page_size;
	$damages{$kind}->(\$bytes, $at);
	write_table($n, $bytes);
	$descriptions[$n] = "damaged_$n: $kind, page $page of $npages, offset " . $at % $page_size;
}
write_table(0, $original);
write_table($ntables + 1, $original =~ s/COLS\K..../pack 'L', 99/esr);
$node->start;
like((try_sql($node, 'TABLE damaged_' . ($ntables + 1)))[1], qr/0A000: .*"damaged_\d+".*format version is 99/s,
	'an unknown format version says so');
is_deeply([ map { sql($node, $_) } questions('damaged_0') ], \@expected, 'an undamaged copy answers like the original');

my (@wrong, @unclear, @unverified);
my ($nnoticed, $nnaming_tablet) = (0, 0);
for my $n (1 .. $ntables)
{
	my $table = "damaged_$n";
	my ($output, $errors) = try_sql($node,
		join ";\n\\echo next\n", questions($table), "SELECT count(*) FROM columnstore.verify('$table');");
	BAIL_OUT("$descriptions[$n]: $errors") if $errors =~ /connection/;
	my @answers = split /\n?next\n?/, $output, -1;
	my $nproblems = pop @answers;
	my @errors = $errors =~ /ERROR:  (.*\n?(?:(?:DETAIL|CONTEXT|HINT).*\n?)*)/g;

	push @wrong, $descriptions[$n] if grep { $answers[$_] ne '' && $answers[$_] ne $expected[$_] } keys @expected;
	push @wrong, "$descriptions[$n]: rows are missing" if @errors < grep { $_ eq '' } @answers;

	# PostgreSQL itself rejects a bad page header, by the name of the file.
	push @unclear, map { "$descriptions[$n]: $_" }
	  grep { !/^XX001: .*"$table"|^XX001: invalid page in block|^0A000: .*"$table".*version/s } @errors;
	next unless @errors;
	$nnoticed++;
	$nnaming_tablet++ if $errors =~ /tablet \d+/i;
	push @unverified, $descriptions[$n] if $nproblems eq '0';
}
is(join("\n", @wrong), '', 'no answer is wrong');
is(join("\n", @unclear), '', 'every error is data_corrupted and names the table');
is(join("\n", @unverified), '', 'verify finds whatever a query stumbles on');
cmp_ok($nnoticed, '>', $ntables / 3, 'much of the damage is noticed');
cmp_ok($nnaming_tablet, '>', $nnoticed / 2, 'most errors name a tablet');

# Maintenance must not turn damage into a sound table with other rows.
my @laundered = grep {
	my ($output) = try_sql($node,
		"CALL columnstore.compact('damaged_$_', major => true); VACUUM (ANALYZE) damaged_$_; " . fingerprint("damaged_$_"));
	$output ne '' && $output ne $expected[0];
} 1 .. $ntables;
is(join("\n", @descriptions[@laundered]), '', 'compaction and VACUUM hide no damage');
is(sql($node, 'TRUNCATE ' . join(', ', map { "damaged_$_" } 1 .. $ntables) . '; SELECT count(*) FROM damaged_1'),
	0, 'damaged tables can be emptied');
unlike(slurp_file($node->logfile), qr/terminated by signal|PANIC|TRAP:/, 'the server never crashed');

done_testing();
