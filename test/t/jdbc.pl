# The PostgreSQL JDBC driver gets from a columnstore table what it gets from heap.
# Packages: default-jdk-headless libpostgresql-jdbc-java
use v5.36;
use Columnstore::Test qw(start_node listen_on_loopback);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => ['columnstore.tablet_rows = 5000']);
local $ENV{PGPASSWORD} = listen_on_loopback($node);
my ($output, $errors) = run_command(
	[
		qw(java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Dfile.encoding=UTF-8 -Duser.timezone=UTC),
		qw(-cp /usr/share/java/postgresql.jar test/clients/Jdbc.java),
		'jdbc:postgresql://127.0.0.1:' . $node->port . '/postgres'
	]);
is($errors, '', 'the client runs');

my %heap = $output =~ /^heap (.*?): (.*)$/mg;
my %columnstore = $output =~ /^columnstore (.*?): (.*)$/mg;
like($columnstore{plan}, qr/ColumnstoreAgg.*ColumnstoreScan.*Vectorized Filter: .*\$1/, 'the generic plan is vectorized');
is($columnstore{$_}, $heap{$_}, "$_: as on heap") for grep { $_ ne 'plan' } sort keys %heap;

my %expected = (
	'duplicate in a batch' => 23505,
	'binary copy' => 20001,
	'tables' => '[events|TABLE]',
	'open portals' => '[2]',
	'edited' => '[1|f, 2|t]');
is($columnstore{$_}, $expected{$_}, "$_: $expected{$_}") for sort keys %expected;

done_testing();
