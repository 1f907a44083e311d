# pgbench's standard workload with foreign keys, beside compaction and VACUUM, through repeated kill -9, with a standby
# that checks every page that it replays.  TEST_CRASHES sets the number of crashes.
use v5.36;
use Columnstore::Test qw(start_node start_standby sql wait_until seed fingerprint is_sound crash);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes 'usleep';

my $nclients = 8;
my @tables = map { "pgbench_$_" } qw(accounts branches tellers history);
my $primary = start_node('primary', streaming => 1,
	conf => [
		'default_table_access_method = columnstore', 'columnstore.tablet_rows = 20000', 'columnstore.autocompact = on',
		'autovacuum = on', 'autovacuum_naptime = 1s', 'wal_consistency_checking = all', 'max_wal_size = 256MB'
	]);
$primary->command_ok([qw(pgbench --initialize --foreign-keys --scale=2 --quiet)], 'pgbench makes its tables');
is(sql($primary, "SELECT count(*) FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE amname = 'columnstore'"),
	4, 'they use columnstore');
my $standby = start_standby($primary, 'standby', 'hot_standby_feedback = off', 'max_standby_streaming_delay = 100ms');

# Under one snapshot, every account, teller and branch holds what the history says.
my $imbalances = 'SELECT ' . join ' + ', map {
	my ($table, $key, $balance) = @$_;
	"(SELECT count(*) FROM (SELECT FROM (SELECT $key, $balance FROM pgbench_$table WHERE $balance <> 0
	  UNION ALL SELECT $key, -delta FROM pgbench_history) u GROUP BY $key HAVING sum($balance) <> 0) wrong)"
} [qw(accounts aid abalance)], [qw(tellers tid tbalance)], [qw(branches bid bbalance)];
my $audit = "SELECT 1 / (($imbalances) = 0 AND (SELECT count(*) FROM pgbench_accounts) = 200000)::int;";

my $scripts = PostgreSQL::Test::Utils::tempdir();
my @maintenance = (
	'CALL columnstore.compact();', 'CALL columnstore.compact();', 'CALL columnstore.compact(major => true);',
	'VACUUM ' . join(', ', @tables) . ';', $audit, $audit);
append_to_file("$scripts/$_", "$maintenance[$_]\n\\sleep 20 ms\n") for keys @maintenance;

# Runs until the server dies.  Returns a function that waits for pgbench and gives what it printed.
sub start_pgbench (@options)
{
	my $output = '';
	my $pgbench = IPC::Run::start([ qw(pgbench --no-vacuum --time=3600), @options, $primary->connstr('postgres') ],
		'>&', \$output);
	return sub { $pgbench->finish; return $output };
}

my $ncommits = 0;
for my $round (1 .. $ENV{TEST_CRASHES} // 3)
{
	my $seed = '--random-seed=' . (1000 * seed() + $round);
	my $workload = start_pgbench($seed, "--client=$nclients", '--protocol=prepared');
	my $maintainer = start_pgbench($seed, map { "--file=$scripts/$_" } keys @maintenance);
	wait_until($primary, "count(*) > $ncommits + 300 FROM pgbench_history");
	usleep(rand 2_000_000);

	my (undef, $output, $errors) = $standby->psql('postgres', $imbalances);
	like("$output$errors", qr/^0$|conflict with recovery/, "crash $round: the standby's balances add up meanwhile");
	crash($primary);

	my ($report, $maintenance_report) = ($workload->(), $maintainer->());
	unlike("$report$maintenance_report", qr/ERROR/, "crash $round: no statement failed before it");
	my ($nacknowledged) = $report =~ /actually processed: (\d+)/ or die $report;
	$primary->start;

	# Each client may have had one commit that it never heard of.
	my $nfound = sql($primary, 'SELECT count(*) FROM pgbench_history') - $ncommits;
	ok($nfound >= $nacknowledged && $nfound <= $nacknowledged + $nclients, "crash $round: no acknowledged commit is lost")
	  or diag "$nacknowledged were acknowledged and $nfound found";
	$ncommits += $nfound;
	is(sql($primary, $imbalances), 0, "crash $round: balances add up");
	is_sound($primary, $_, "crash $round, $_") for @tables;
}

sql($primary, 'CREATE EXTENSION amcheck');
is( sql($primary, "SELECT count(bt_index_check(indexrelid, true)) FROM pg_index WHERE indrelid::regclass::text ~ '^pgbench'"),
	3, 'the indexes are in order');
is( sql($primary,
		'SET columnstore.vectorize = off; SET enable_seqscan = off; SELECT count(*), sum(abalance) FROM pgbench_accounts WHERE aid > 0'),
	sql($primary, 'SELECT 200000, sum(delta) FROM pgbench_history'),
	'an index scan finds each account once');

$primary->wait_for_catchup($standby);
for my $table (@tables)
{
	is(sql($standby, fingerprint($table)), sql($primary, fingerprint($table)), "the standby agrees on $table");
	is_sound($standby, $table, "standby, $table");
}
unlike(slurp_file($primary->logfile), qr/ERROR: (?! canceling autovacuum)|PANIC|terminated by signal/, 'no background work failed');
unlike(slurp_file($standby->logfile), qr/inconsistent page|PANIC|terminated by signal/, 'replay made the same pages');

done_testing();
