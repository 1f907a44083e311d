# Files as people save them load as into heap, and a bad one fails as on heap and leaves nothing.
use v5.36;
use utf8;
use Columnstore::Test qw(start_node sql try_sql fingerprint is_sound);
use Encode 'encode';
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => ['columnstore.tablet_rows = 5000']);
my $columns = 'id int PRIMARY KEY, name varchar(40) NOT NULL, price numeric(8,2) CHECK (price >= 0), day date, note text';
sql($node, "CREATE SCHEMA on_$_; CREATE TABLE on_$_.t ($columns) USING $_") for qw(heap columnstore);

# Enough lines for two tablets, with one in the middle that may be given.
sub lines ($middle = '0,Plain,1,2024-01-01,', $name = 'Café')
{
	my @lines = map { sprintf '%d,%s %d,%.2f,2024-02-%02d,', $_, $name, $_ % 50, $_ / 8, 1 + $_ % 29 } 1 .. 12000;
	splice @lines, 11000, 0, $middle;
	return join '', map { "$_\n" } @lines;
}

sub utf8 ($text) { return encode('UTF-8', $text) }

my ($csv, $header) = ('FORMAT csv', "id,name,price,day,note\n");

# Each file's bytes, COPY's options, and the SQLSTATE if it is refused.
my %files = (
	'LF' => [ utf8(lines()), $csv ],
	'CRLF' => [ utf8(lines() =~ s/\n/\r\n/gr), $csv ],
	'CR' => [ utf8(lines() =~ s/\n/\r/gr), $csv ],
	'no final newline' => [ utf8(lines() =~ s/\n\z//r), $csv ],
	'BOM before a header' => [ utf8("\x{feff}$header" . lines()), "$csv, HEADER" ],
	'quotes, commas and line breaks' => [ utf8(lines(qq{0,"A ""B"", C","1.5",,"two\r\nlines\n"})), $csv ],
	'empty and padded fields' => [ utf8(lines(q{ 0 ,"", 1e2 , 2024-1-2 ,""})), $csv ],
	'semicolons and NA' => [ utf8(lines() =~ tr/,/;/r =~ s/;$/;NA/mgr), "$csv, DELIMITER ';', NULL 'NA'" ],
	'tabs and backslashes' => [ utf8(lines('0,a\tb\\\\,\N,\N,\x41') =~ tr/,/\t/r), 'FORMAT text' ],
	'emoji and combining marks' => [ utf8(lines('0,x,,,', "👩‍👧 e\x{301}")), $csv ],
	'Windows-1252' => [ encode('cp1252', lines('0,“€”,,,')), "$csv, ENCODING 'WIN1252'" ],
	'Shift JIS' => [ encode('cp932', lines('0,ソ,,,', '表示')), "$csv, ENCODING 'SJIS'" ],
	'a field of 5 MB' => [ utf8(lines('0,x,,,' . join '', map { $_ * $_ } 1 .. 450000)), $csv ],
	'only a header' => [ $header, "$csv, HEADER" ],
	'empty' => [ '', $csv ],
	'BOM before data' => [ utf8("\x{feff}" . lines()), $csv, '22P02' ],
	'UTF-16' => [ encode('UTF-16', lines()), $csv, '22021' ],
	'Latin-1 taken for UTF-8' => [ utf8(lines()) . "-1,Caf\xe9,,,\n", $csv, '22021' ],
	'mixed line ends' => [ utf8(lines("0,x,,,\r")), $csv, '22P04' ],
	'a blank last line' => [ utf8(lines() . "\n"), $csv, '22P04' ],
	'a word for a number' => [ utf8(lines('0,x,free,,')), $csv, '22P02' ],
	'an impossible date' => [ utf8(lines('0,x,1,2023-02-29,')), $csv, '22008' ],
	'a number too large' => [ utf8(lines('0,x,1000000,,')), $csv, '22003' ],
	'a name too long' => [ utf8(lines('0,' . 'x' x 41 . ',,,')), $csv, '22001' ],
	'a missing field' => [ utf8(lines('0,x')), $csv, '22P04' ],
	'an extra field' => [ utf8(lines('0,x,,,,')), $csv, '22P04' ],
	'an open quote' => [ utf8(lines('0,"x,,,')), $csv, '22P04' ],
	'a NULL that is not allowed' => [ utf8(lines('0,,,,')), $csv, '23502' ],
	'a failed check' => [ utf8(lines('0,x,-1,,')), $csv, '23514' ],
	'a key from an earlier tablet' => [ utf8(lines('17,x,,,')), $csv, '23505' ],
	'a key from the line before' => [ utf8(lines('11000,x,,,')), $csv, '23505' ]);

my $path = PostgreSQL::Test::Utils::tempdir() . '/input';
for my $name (sort keys %files)
{
	my ($bytes, $options, $sqlstate) = @{ $files{$name} };
	unlink $path;
	append_to_file($path, $bytes);

	# The same session goes on after the COPY, so rows left in a buffer would show.
	my ($heap, $columnstore) = map {
		join("\n", try_sql($node, <<"SQL" . fingerprint('t'))) =~ s/^SCHEMA NAME.*//mr
SET search_path = on_$_;
TRUNCATE t; INSERT INTO t VALUES (-10, 'before');
\\copy t FROM '$path' ($options)
INSERT INTO t VALUES (-11, 'after');
SQL
	} qw(heap columnstore);
	like($heap, $sqlstate ? qr/^2\|.*ERROR:  $sqlstate/s : qr/^\d+\|\S+\n$/, "$name: heap does as expected");
	is($columnstore, $heap, "$name: columnstore does the same");
	is_sound($node, 'on_columnstore.t', $name) if $sqlstate;
}

done_testing();
