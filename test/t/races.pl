# Loads, transfers and index scans race with compaction, rewrites, index builds and TRUNCATE.  TEST_SECONDS sets how long.
use v5.36;
use Columnstore::Test qw(start_node sql seed is_sound);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main',
	conf => [ 'columnstore.tablet_rows = 200', 'columnstore.autocompact = on', 'deadlock_timeout = 20ms', 'jit = off' ]);
sql($node, <<'SQL');
CREATE EXTENSION amcheck;
CREATE TABLE accounts (id int PRIMARY KEY, balance int, note text) USING columnstore;
INSERT INTO accounts SELECT g, 0, md5(g::text) FROM generate_series(1, 2000) g;
CREATE INDEX by_balance ON accounts (balance);
CREATE TABLE batches (id int PRIMARY KEY, account int REFERENCES accounts, amount int) USING columnstore;
SELECT columnstore.configure('accounts', order_by => 'note');
CREATE FUNCTION expect(boolean) RETURNS void LANGUAGE plpgsql AS 'BEGIN ASSERT $1; END';
SQL

# The balances add up to zero, and so do the amounts of each batch of 500 rows.
my $audit = <<'SQL';
SELECT expect(count(*) = 2000 AND count(DISTINCT id) = 2000 AND sum(balance) = 0 AND bool_and(note = md5(id::text)))
	FROM accounts WHERE balance > -1000000000;
SELECT expect(count(*) = 500 AND sum(amount) = 0) FROM batches WHERE id >= 0 GROUP BY id / 500;
SQL
my $pick = "\\set a random(1, 20) * 100\n\\set b random(1, 1999)\n\\set batch random(0, 9) * 500\n";
my $load = 'INSERT INTO batches SELECT :batch + g, g + 1, g % 2 * 2 - 1 FROM generate_series(0, 499) g';
my $remove = 'DELETE FROM batches WHERE id BETWEEN :batch AND :batch + 499';
my $transfer = 'UPDATE accounts SET balance = balance + :b WHERE id = :a; UPDATE accounts SET balance = balance - :b WHERE id = :b';
my $lock = 'SELECT pg_advisory_xact_lock(:batch)';
my @work = (
	("BEGIN; $transfer; COMMIT;") x 4,
	"BEGIN ISOLATION LEVEL REPEATABLE READ; $transfer; SAVEPOINT s; $transfer; ROLLBACK TO s; COMMIT;",
	'BEGIN; DELETE FROM accounts WHERE id BETWEEN 1001 AND 1300; ROLLBACK;',
	'UPDATE accounts SET balance = balance WHERE id BETWEEN :b AND :b + 300;',
	"BEGIN; $lock; $remove; $load; COMMIT;",
	"BEGIN; $lock; $remove; $load; ROLLBACK;",
	"BEGIN; $lock; $load ON CONFLICT (id) DO UPDATE SET amount = -batches.amount; COMMIT;",
	$audit,
	"BEGIN; SET LOCAL columnstore.vectorize = off; SET LOCAL enable_seqscan = off; $audit COMMIT;",
	"BEGIN; SET LOCAL parallel_setup_cost = 0; SET LOCAL min_parallel_table_scan_size = 0; $audit COMMIT;");
my @maintenance = (
	'CALL columnstore.compact();', 'CALL columnstore.compact(major => true);', 'VACUUM (ANALYZE) accounts, batches;',
	"SELECT expect(count(*) = 0) FROM columnstore.verify('accounts');");
my @ddl = ('VACUUM FULL accounts', 'CLUSTER batches USING batches_pkey', 'TRUNCATE batches', 'REINDEX INDEX CONCURRENTLY by_balance');

my $directory = PostgreSQL::Test::Utils::tempdir();
my $nfiles = 0;

# pgbench passes over deadlocks and serialization failures, and stops at any other error.
sub start_pgbench ($nclients, @scripts)
{
	my @files = map { append_to_file("$directory/" . ++$nfiles, "$pick$_\n"); "--file=$directory/$nfiles" } @scripts;
	my $output = '';
	my $pgbench = IPC::Run::start(
		[
			'pgbench', '--no-vacuum', "--client=$nclients", '--time=' . ($ENV{TEST_SECONDS} // 8), '--random-seed=' . seed(),
			@files, $node->connstr('postgres')
		],
		'>&', \$output);
	return sub ($name) {
		ok($pgbench->finish && $output =~ /actually processed: [1-9]/, "$name runs without an error") or diag $output;
	};
}

my %running = (
	work => start_pgbench(5, @work),
	maintenance => start_pgbench(1, @maintenance),
	DDL => start_pgbench(1, map { "$_;\n\\sleep 200 ms" } @ddl));
$running{$_}->($_) for sort keys %running;

like(sql($node, $audit), qr/\A\s*\z/, 'everything adds up');
is(sql($node, "SELECT count(bt_index_check(index, true)) FROM unnest('{accounts_pkey, by_balance, batches_pkey}'::regclass[]) index"),
	3, 'every row has its index entries');
is_sound($node, $_, $_) for qw(accounts batches);

done_testing();
