# Writers and readers race with the policies.  Totals hold, and nobody fails or deadlocks.  TEST_SECONDS sets how long.
use v5.36;
use Columnstore::Test qw(start_node sql seed is_sound);
use Columnstore::Workers qw(worker_conf);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => [ worker_conf(), 'columnstore.tablet_rows = 20', 'deadlock_timeout = 20ms', 'jit = off' ]);

# Each writer notes in the heap table "ledger", in the same transaction, what it did.
sql($node, <<'SQL');
CREATE EXTENSION amcheck;
CREATE TABLE ledger (kind text, n bigint);
CREATE SEQUENCE ids;
SET default_table_access_method = columnstore;
CREATE TABLE counts (id bigint PRIMARY KEY, ts timestamptz, campaign int, n bigint);
SELECT columnstore.configure('counts', time_column => 'ts', cold_after => '1 hour', order_by => 'ts',
	compact_query => $$SELECT min(id), date_trunc('hour', ts), campaign, sum(n) FROM rows GROUP BY 2, 3$$);
CREATE TABLE expiring (id bigint PRIMARY KEY, ts timestamptz);
SELECT columnstore.configure('expiring', time_column => 'ts', ttl => '1 hour');
CREATE TABLE versions (device int, ts timestamptz, id bigint) PARTITION BY HASH (id);
CREATE TABLE versions0 PARTITION OF versions FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE versions1 PARTITION OF versions FOR VALUES WITH (MODULUS 2, REMAINDER 1);
SELECT columnstore.configure('versions', time_column => 'ts', keep_latest => 'device');
CREATE TABLE all_versions (LIKE versions) USING heap;
CREATE FUNCTION expect(boolean) RETURNS void LANGUAGE plpgsql AS 'BEGIN ASSERT $1; END';
-- The deletions may leave no row to sum.
CREATE FUNCTION expect_same(numeric, numeric) RETURNS void LANGUAGE plpgsql
	AS $$BEGIN ASSERT coalesce($1, 0) = coalesce($2, 0), format('%L is not %L', $1, $2); END$$;

-- A row that is locked stays, and one that is saved is there for good.
CREATE PROCEDURE save() LANGUAGE plpgsql AS $$
DECLARE
	chosen bigint := (SELECT id FROM expiring WHERE ts < now() ORDER BY id DESC LIMIT 1 FOR UPDATE);
BEGIN
	PERFORM pg_sleep(0.005);
	UPDATE expiring SET ts = 'infinity' WHERE id = chosen;
	ASSERT FOUND = (chosen IS NOT NULL);
	INSERT INTO ledger VALUES ('saved', FOUND::int);
END $$;
SQL

my $audit = <<'SQL';
SELECT expect_same((SELECT sum(n) FROM counts), (SELECT sum(n) FROM ledger WHERE kind = 'counted'));
SELECT expect((SELECT count(*) FROM expiring WHERE ts > now()) = (SELECT coalesce(sum(n), 0) FROM ledger WHERE kind = 'saved'));
SELECT expect(NOT EXISTS (SELECT device, max(ts) FROM all_versions GROUP BY 1 EXCEPT SELECT device, ts FROM versions));
SQL
my $noted = "INSERT INTO ledger SELECT 'counted', n FROM changed;";
my $old = "SELECT nextval('ids'), now() - interval '2 hours' FROM generate_series(1, 40)";
my @work = (
	"WITH changed AS (INSERT INTO counts SELECT nextval('ids'), now() - random() * interval '3 hours', g % 3, g
		FROM generate_series(1, 10) g RETURNING n) $noted",
	"WITH changed AS (UPDATE counts SET n = n + 7 WHERE id = (SELECT max(id) FROM counts WHERE campaign = :pick % 3) RETURNING 7 AS n) $noted",
	"WITH changed AS (DELETE FROM counts WHERE id = (SELECT min(id) FROM counts WHERE campaign = :pick % 3) RETURNING -n AS n) $noted",
	"INSERT INTO expiring $old;", "BEGIN; INSERT INTO expiring $old; ROLLBACK;",
	('CALL save();') x 2,
	"WITH added AS (INSERT INTO versions VALUES (:pick, now() - random() * interval '1 s', nextval('ids')) RETURNING *)
		INSERT INTO all_versions TABLE added;",
	$audit,
	"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) AS seen FROM expiring \\gset\n\\sleep 20 ms
		SET LOCAL enable_seqscan = off; SELECT expect(count(*) = :seen) FROM expiring WHERE id > 0; COMMIT;");

my $directory = PostgreSQL::Test::Utils::tempdir();
my $nfiles = 0;

sub start_pgbench ($nclients, @scripts)
{
	my @files = map { append_to_file("$directory/" . ++$nfiles, "\\set pick random(1, 9)\n$_\n"); "--file=$directory/$nfiles" } @scripts;
	my $output = '';
	my $pgbench = IPC::Run::start(
		[
			'pgbench', '--no-vacuum', "--client=$nclients", '--time=' . ($ENV{TEST_SECONDS} // 4), '--random-seed=' . seed(),
			@files, $node->connstr('postgres')
		],
		'>&', \$output);
	return sub ($name) {
		ok($pgbench->finish && $output =~ /actually processed: [1-9]/ && $output =~ /^number of failed transactions: 0 /m,
			"$name runs without an error")
		  or diag $output;
	};
}

my %running = (work => start_pgbench(4, @work), maintenance => start_pgbench(1, 'CALL columnstore.compact();'));
$running{$_}->($_) for sort keys %running;

like(sql($node, "CALL columnstore.compact(); $audit"), qr/\A\s*\z/, 'everything adds up');
is(sql($node, 'SELECT count(*) = count(DISTINCT (ts, campaign)), count(*) <= 12 FROM counts'), 't|t', 'each hour has one row');
is(sql($node, 'SELECT count(*) > 0, bool_and(ts > now()) FROM expiring'), 't|t', 'only the saved rows are left');
is(sql($node, 'SELECT count(*) = count(DISTINCT device) FROM versions'), 't', 'each device has one row');
is(sql($node, "SELECT count(bt_index_check(index, true)) FROM unnest('{counts_pkey, expiring_pkey}'::regclass[]) index"),
	2, 'every row has its index entries');
is_sound($node, $_, $_) for qw(counts expiring versions);
unlike(slurp_file($node->logfile), qr/WARNING|deadlock/, 'no policy has failed in a worker');

done_testing();
