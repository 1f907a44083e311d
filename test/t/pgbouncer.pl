# Behind PgBouncer in transaction mode, clients share backends: nothing of one transaction may be left for the next.
# Packages: pgbouncer
use v5.36;
use Columnstore::Test qw(start_node sql create_twins sample_rows fingerprint matches_heap);
use Columnstore::Workers qw(worker_conf);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes 'usleep';

my $node = start_node('main', conf => [ worker_conf(), 'columnstore.tablet_rows = 2000' ]);
create_twins($node, 'events');

my $home = PostgreSQL::Test::Utils::tempdir_short();
append_to_file("$home/users", sprintf qq{"%s" ""\n}, scalar getpwuid $<);
append_to_file("$home/pgbouncer.ini", <<"INI");
[databases]
postgres = host=@{[ $node->host ]} port=@{[ $node->port ]} pool_size=2
single = dbname=postgres host=@{[ $node->host ]} port=@{[ $node->port ]} pool_size=1
[pgbouncer]
unix_socket_dir = $home
listen_port = 6432
auth_type = trust
auth_file = $home/users
pool_mode = transaction
logfile = $PostgreSQL::Test::Utils::log_path/pgbouncer.log
INI
local $ENV{PATH} = "$ENV{PATH}:/usr/sbin";
my $bouncer = IPC::Run::start([ 'pgbouncer', '--quiet', "$home/pgbouncer.ini" ]);
END { local $? = $?; $bouncer->kill_kill if $bouncer }
usleep(10_000) while !-S "$home/.s.PGSQL.6432" && $bouncer->pumpable;
my @pooled = ("--host=$home", '--port=6432');

# Each call is another client of the same backend.
sub client (@commands)
{
	my ($output, $errors) = run_command([ qw(psql -XAtq), @pooled, 'single', map { ('-c', $_) } @commands ]);
	return $output . $errors;
}

my $backend = client('SELECT pg_backend_pid()');
my $rows = sample_rows(1, 5000);
client("INSERT INTO events $rows", "INSERT INTO events_heap $rows");
client('BEGIN', "INSERT INTO events $rows", 'DELETE FROM events WHERE id < 9', 'ROLLBACK');
like(client("INSERT INTO events (id) SELECT 1 / (4000 - i) FROM generate_series(1, 4000) i"), qr/division by zero/, 'a load fails');
is(client('CALL columnstore.compact(major => true)'), '', 'compaction, which commits by itself, runs');
is(client(fingerprint('events')), sql($node, fingerprint('events_heap')), 'the next client sees only what was committed');

my $plan = 'EXPLAIN SELECT city, count(*) FROM events GROUP BY 1';
unlike(client('BEGIN', 'SET LOCAL columnstore.vectorize = off', $plan, 'COMMIT'), qr/ColumnstoreAgg/, 'SET LOCAL holds for its transaction');
like(client($plan), qr/ColumnstoreAgg/, 'and not for the next client');
is(client('DISCARD ALL', 'SELECT count(*) FROM events'), 5000, 'DISCARD ALL does no harm');
is(client('SELECT pg_backend_pid()'), $backend, 'all of that was one backend');

# Six clients on two backends, beside background compaction.  Each keeps to its own rows, and compares the twins.
my $load = 'SELECT g, -1 - :client_id, g % 9, NULL, g % 100 FROM generate_series(1, :n) g';
append_to_file("$home/script", <<"SQL" =~ s/^(.*)TWIN(.*)$/$1events$2\n$1events_heap$2/mgr);
\\set n random_exponential(1, 3000, 8)
BEGIN;
INSERT INTO TWIN @{[ $load =~ s/:n/:n::int/r =~ s/:client_id/:client_id::int/r ]};
DELETE FROM TWIN WHERE batch = -1 - :client_id::int AND id % 3 = :n::int % 3;
\\if :n % 5 = 0
ROLLBACK;
\\else
COMMIT;
\\endif
SELECT 1 / ((SELECT (count(*), sum(price)) FROM events) IS NOT DISTINCT FROM (SELECT (count(*), sum(price)) FROM events_heap))::int;
SQL
$node->command_checks_all([ qw(pgbench --random-seed=1 -n -c6 -t15 -Mextended), @pooled, "--file=$home/script", 'postgres' ],
	0, [qr{processed: 90/90}], [qr/seed to 1\n\z/], 'pooled clients agree with heap');
matches_heap($node, 'events', 'after the pooled clients');

done_testing();
