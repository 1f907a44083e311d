# Output plugins print the same for columnstore tables as for heap, and the records that feed them replay harmlessly.
# Packages: postgresql-N-wal2json
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node start_standby sql try_sql wait_until sample_rows fingerprint crash);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node(
	'primary',
	streaming => 'logical',
	conf => [ 'columnstore.tablet_rows = 500', 'max_prepared_transactions = 2', 'logical_decoding_work_mem = 64kB', 'max_replication_slots = 8' ]);
my @methods = qw(heap columnstore);
my %plugins = (test_decoding => [qw(include-xids=0 skip-empty-xacts=1)]);
$plugins{wal2json} = ['format-version=2'] if -e sql($node, "SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'") . '/wal2json.so';

# Recent minor releases use only the plugins that are listed.
if (sql($node, "SELECT current_setting('output_plugin_libraries', true) IS NOT NULL") eq 't')
{
	$node->append_conf('postgresql.conf', "output_plugin_libraries = 'test_decoding, wal2json'");
	$node->restart;
}
my $standby = start_standby($node, 'standby');

# Each method has a database with the same tables, and a slot for each plugin.
for my $method (@methods)
{
	sql($node, "CREATE DATABASE $method TEMPLATE postgres; ALTER DATABASE $method SET default_table_access_method = $method");
	$node->safe_psql($method, "SELECT pg_create_logical_replication_slot('${method}_$_', '$_', twophase => true)") for keys %plugins;
}

# The lines that a slot has gained.  A statement may meet its rows in any order, so like changes in a row are sorted.
sub receive ($method, $plugin)
{
	my $end = sql($node, 'SELECT pg_logical_emit_message(false, $$end$$, $$$$)');
	sql($node, 'SELECT pg_current_xact_id()');
	my ($output, $errors) = run_command(
		[
			'pg_recvlogical', '--start', '--no-loop', '--file=-', "--slot=${method}_$plugin", "--endpos=$end",
			'--dbname=' . $node->connstr($method), map { "--option=$_" } @{ $plugins{$plugin} }
		]);
	die $errors if $errors =~ /error/i;
	my ($last, @runs) = ('');
	for (split /\n/, $output)
	{
		my ($kind) = /^(table \S+ \w+:|.*?"table":"\w+"|.*)/;
		push @runs, [] if $kind ne $last;
		push @{ $runs[-1] }, $_;
		$last = $kind;
	}
	return [ grep { !/prefix/ && !/^\{"action":"[BC]"\}$/ } map { sort @$_ } @runs ];
}

sub decodes_as_heap ($name, $nchanges, $sql)
{
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	$node->safe_psql($_, $sql) for @methods;
	for my $plugin (sort keys %plugins)
	{
		my ($heap, $ours) = map { receive($_, $plugin) } @methods;
		is(scalar(grep {/^table /} @$ours), $nchanges, "$name: $nchanges changes") if $plugin eq 'test_decoding';
		is_deeply($ours, $heap, "$name: $plugin prints what it does for heap");
	}
	return;
}

sub noise ($length) { return "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, $length / 32) i)" }
my $compact = 'CALL columnstore.compact();';

decodes_as_heap('inserts', 2703, <<~"SQL");
	CREATE TABLE t AS @{[ sample_rows(1, 200) ]};
	ALTER TABLE t ADD PRIMARY KEY (id);
	INSERT INTO t VALUES (-1), (-2);
	INSERT INTO t @{[ sample_rows(201, 1000) ]};
	COPY t (id) FROM PROGRAM 'seq 1001 2700';
	COPY t (id) FROM PROGRAM 'echo 2701';
	SQL

# Short lines that make long rows fill a record before COPY ends its batch.
decodes_as_heap('a batch of several records', 900, <<~'SQL');
	CREATE TABLE padded (id int, padding char(300) DEFAULT '');
	COPY padded (id) FROM PROGRAM 'seq 900';
	SQL

for my $identity ('DEFAULT', 'USING INDEX other_key', 'FULL', 'NOTHING')
{
	# Rows 1 to 6 are in tablets, 101 to 106 in the log, and those from 2,000 up in a buffer.
	my $of = sub ($n) { return 'IN (' . join(', ', map { $_ + $n } 0, 100, 2000) . ')' };
	decodes_as_heap("identity $identity", 6 + 6 + 607 + 6 * 3, <<~"SQL");
		DROP TABLE IF EXISTS keyed;
		CREATE TABLE keyed (note text, gone int, id int PRIMARY KEY, a text NOT NULL, b numeric NOT NULL);
		CREATE UNIQUE INDEX other_key ON keyed (b, a);
		ALTER TABLE keyed REPLICA IDENTITY $identity;
		INSERT INTO keyed SELECT 'old', i, i, 'a' || i, i FROM generate_series(1, 6) i;
		$compact
		INSERT INTO keyed SELECT NULL, i, i, 'a' || i, i FROM generate_series(101, 106) i;
		ALTER TABLE keyed DROP gone, ADD added int DEFAULT 7;
		BEGIN;
		INSERT INTO keyed SELECT 'new', i, 'a' || i, i FROM generate_series(1400, 2006) i;
		UPDATE keyed SET note = 'changed' WHERE id @{[ $of->(1) ]};
		UPDATE keyed SET id = -id WHERE id @{[ $of->(2) ]};
		UPDATE keyed SET a = a || '!' WHERE id @{[ $of->(3) ]};
		UPDATE keyed SET b = b * 1.0 WHERE id @{[ $of->(4) ]};
		UPDATE keyed SET id = id, a = a || '' WHERE id @{[ $of->(5) ]};
		DELETE FROM keyed WHERE id @{[ $of->(6) ]};
		COMMIT;
		SQL
}

decodes_as_heap('upserts and MERGE', 5, <<~'SQL');
	INSERT INTO t VALUES (1), (5000) ON CONFLICT DO NOTHING;
	INSERT INTO t VALUES (2), (5001) ON CONFLICT (id) DO UPDATE SET city = 'again';
	MERGE INTO t USING (VALUES (3)) v (id) ON t.id = v.id WHEN MATCHED THEN DELETE;
	MERGE INTO t USING (VALUES (3)) v (id) ON t.id = v.id WHEN NOT MATCHED THEN INSERT VALUES (v.id);
	SQL

decodes_as_heap('savepoints and aborts', 3, <<~"SQL");
	BEGIN; INSERT INTO t @{[ sample_rows(6001, 6700) ]}; ROLLBACK;
	BEGIN;
	SAVEPOINT a; INSERT INTO t VALUES (6001);
	SAVEPOINT b; INSERT INTO t @{[ sample_rows(6002, 6700) ]}; DELETE FROM t WHERE id < 10; ROLLBACK TO b;
	UPDATE t SET batch = 1 WHERE id = 6001; RELEASE a; DELETE FROM t WHERE id = 4;
	COMMIT;
	SQL

decodes_as_heap('locks, maintenance and rewrites', 0, <<~"SQL");
	SELECT count(*) FROM (SELECT FROM t FOR UPDATE) locked;
	$compact VACUUM t; VACUUM FULL t; CLUSTER t USING t_pkey;
	ALTER TABLE t ALTER batch TYPE bigint; ALTER TABLE t SET ACCESS METHOD heap;
	SELECT format('ALTER TABLE t SET ACCESS METHOD %s', current_database()) \\gexec
	CREATE UNLOGGED TABLE unlogged AS TABLE t; CREATE TEMPORARY TABLE temporary AS TABLE t; ALTER TABLE unlogged SET LOGGED;
	SQL

decodes_as_heap('partitions, generated columns, no columns and truncation', 8, <<~'SQL');
	CREATE TABLE parts (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);
	CREATE TABLE high PARTITION OF parts DEFAULT;
	INSERT INTO parts VALUES (1), (11);
	UPDATE parts SET id = 12 WHERE id = 1;
	CREATE TABLE bare (); INSERT INTO bare DEFAULT VALUES; DELETE FROM bare;
	BEGIN; TRUNCATE low; COPY low (id) FROM PROGRAM 'echo 5' (FREEZE); COMMIT;
	SQL

# The lengths lie on both sides of a page, of a record and of a chunk.
my @lengths = (3008, 9600, 61440, 65408, 65440, 65472, 122880, 400000);
decodes_as_heap('large values', 4 * @lengths, <<~"SQL");
	CREATE TABLE large (id int PRIMARY KEY, small text DEFAULT repeat('s', 40), value text, list int[]);
	INSERT INTO large (id, value) VALUES @{[ join ', ', map { "($_, " . noise($_) . ')' } @lengths ]};
	\\copy (SELECT -id, small, repeat('x', id), array_fill(7, ARRAY[id / 8]) FROM large) TO '$PostgreSQL::Test::Utils::tmp_check/large'
	\\copy large FROM '$PostgreSQL::Test::Utils::tmp_check/large'
	ALTER TABLE large REPLICA IDENTITY FULL;
	UPDATE large SET value = value || '!' WHERE id > 0;
	$compact
	DELETE FROM large WHERE id > 0;
	SQL

decodes_as_heap('values that another table has toasted', 4, <<~"SQL");
	CREATE TABLE source USING heap AS SELECT @{[ noise(96000) ]} AS a, repeat('y', 5000) AS b;
	CREATE TABLE copied AS TABLE source;
	INSERT INTO copied SELECT b, a FROM source;
	DO \$\$ DECLARE expanded int[] = '{1}'; BEGIN expanded[2] = 2; INSERT INTO large (id, list) VALUES (0, expanded); END \$\$;
	SQL

for ([ 'COMMIT', 7001 ], [ 'ROLLBACK', 8001 ])
{
	my ($end, $first) = @$_;
	$node->safe_psql($_, "BEGIN; INSERT INTO t @{[ sample_rows($first, $first + 699) ]}; PREPARE TRANSACTION '$_'") for @methods;
	my ($heap, $ours) = map { receive($_, 'test_decoding') } @methods;
	is(scalar @$ours, 702, "a transaction is decoded when it is prepared, before $end");
	is_deeply([ map { s/'columnstore'/'heap'/r } @$ours ], $heap, 'and as on heap');
	$node->safe_psql($_, "$end PREPARED '$_'") for @methods;
	is_deeply(receive('columnstore', 'test_decoding'), ["$end PREPARED 'columnstore'"], "then comes $end");
	receive('heap', 'test_decoding');
}
$node->safe_psql($_, "SELECT pg_drop_replication_slot('${_}_wal2json')") for $plugins{wal2json} ? @methods : ();
delete $plugins{wal2json};

sql($node, "SELECT pg_replication_origin_create('elsewhere')");
push @{ $plugins{test_decoding} }, 'only-local=1';
decodes_as_heap('changes from another origin', 1, <<~'SQL');
	BEGIN;
	SELECT pg_replication_origin_session_setup('elsewhere');
	INSERT INTO t VALUES (9001); COPY t (id) FROM PROGRAM 'seq 9002 9005'; UPDATE t SET batch = 0 WHERE id = 9001;
	INSERT INTO large (id, value) VALUES (1, repeat('z', 100000)); DELETE FROM t WHERE id = 9002;
	SELECT pg_replication_origin_session_reset();
	INSERT INTO t VALUES (9006);
	COMMIT;
	SQL

# The other insertion wins after this one has passed its first check.
{
	$node->safe_psql('columnstore', <<~'SQL');
		CREATE FUNCTION slow(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
			IF current_setting('application_name') = 'loser' AND nextval('calls') = 2 THEN PERFORM pg_advisory_lock_shared(1); END IF;
			RETURN id; END $$;
		CREATE SEQUENCE calls; CREATE TABLE contested (id int, who text); CREATE UNIQUE INDEX ON contested (slow(id));
		SQL
	my ($winner, $loser) = map { Columnstore::Session->new($node) } 1, 2;
	$winner->run("\\c columnstore\nSELECT pg_advisory_lock(1)");
	$loser->feed("\\c columnstore\nSET application_name = loser; INSERT INTO contested VALUES (1, 'loser') ON CONFLICT DO NOTHING;\n");
	wait_until($node, "count(*) = 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted");
	$winner->finish("INSERT INTO contested VALUES (1, 'winner');");
	$loser->finish;
	is_deeply(
		[ grep {/^table/} @{ receive('columnstore', 'test_decoding') } ],
		["table public.contested: INSERT: id[integer]:1 who[text]:'winner'"],
		'a speculative insertion that is taken back is not decoded');
}

# Heap would refuse both rows.
my ($bigints, $names) = map { my $type = $_; join ', ', map { "1::text::$type AS c$_" } 1 .. 1600 } qw(bigint name);
$node->safe_psql('columnstore', "CREATE TABLE wide AS SELECT $bigints");
is(receive('columnstore', 'test_decoding')->[1], 'table public.wide: INSERT: ' . join(' ', map { "c$_\[bigint]:1" } 1 .. 1600),
	'a row wider than a page');
like(
	(try_sql($node, "CREATE TABLE wider USING columnstore AS SELECT $names"))[1],
	qr/54000: row of columnstore table "wider" is too big for logical decoding/,
	'a row that no record can hold is refused');

my $state = join ';', (map { fingerprint($_) } qw(t keyed large copied wide)), "SELECT * FROM columnstore.verify('large')";
$node->safe_psql('columnstore', "UPDATE large SET small = 'kept' WHERE id = -400000");
my $expected = $node->safe_psql('columnstore', $state);
$node->wait_for_catchup($standby);
is($standby->safe_psql('columnstore', $state), $expected, 'a standby has the same rows');
SKIP:
{
	skip 'a standby has no logical slots before PostgreSQL 16', 1 if sql($node, 'SHOW server_version_num') < 160000;
	my $session = Columnstore::Session->new($standby);
	$session->feed("SELECT pg_create_logical_replication_slot('remote', 'test_decoding');\n");
	wait_until($standby, 'count(restart_lsn) = 1 FROM pg_replication_slots');
	sql($node, 'SELECT pg_log_standby_snapshot()');
	$session->finish;
	sql($node, 'CREATE TABLE far USING columnstore AS SELECT 1 AS id');
	$node->wait_for_catchup($standby);
	is(sql($standby, "SELECT data FROM pg_logical_slot_get_changes('remote', NULL, NULL) WHERE data LIKE 'table%'"),
		'table public.far: INSERT: id[integer]:1', 'and decodes changes itself');
}
$standby->stop;

crash($node);
$node->start;
is($node->safe_psql('columnstore', $state), $expected, 'so has the primary after a crash');
ok((grep { /UPDATE: .* small\[text\]:'kept' value\[text\]:'x+' / && length > 400000 } @{ receive('columnstore', 'test_decoding') }),
	'and its slot has the last change, with the value that did not change');
$node->safe_psql('columnstore', 'DELETE FROM large; VACUUM large; BEGIN; TRUNCATE t; COMMIT; VACUUM FULL copied');
is($node->safe_psql('columnstore', 'SELECT count(*) FROM copied'), 2, 'what replay left in the free space map harms nothing');

done_testing();
