# What the TAP tests share: servers with the extension, sample rows, comparison with heap, and crashes.
package Columnstore::Test;

use v5.36;
use Exporter 'import';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes 'usleep';

our @EXPORT_OK = qw(
  initdb_options start_node start_standby listen_on_loopback sql try_sql wait_until seed
  create_twins on_twins sample_rows fingerprint matches_heap is_sound crash);

# The seed of Perl's generator, for tests that also draw in SQL.
my $seed = $ENV{TEST_SEED} // 1;
srand $seed;
sub seed () { return $seed }

# Data checksums are off on every release, until a later option turns them on.
sub initdb_options ($node)
{
	return ('--encoding=UTF8', '--locale=C', $node->pg_version >= 18 ? '--no-data-checksums' : ());
}

# A running server with the extension.  Only the test itself compacts or vacuums, unless conf says otherwise.
sub start_node ($name, %options)
{
	my $node = PostgreSQL::Test::Cluster->new($name, install_path => $options{install_path});
	$node->init(allows_streaming => $options{streaming}, has_archiving => $options{archiving},
		extra => [ initdb_options($node), @{ $options{initdb} // [] } ]);
	$node->append_conf(
		'postgresql.conf', join "\n",
		'shared_buffers = 64MB', 'max_connections = 30', 'max_wal_size = 1GB', 'wal_log_hints = off',
		'log_statement = none', 'client_min_messages = warning', 'autovacuum = off',
		'columnstore.autocompact = off', @{ $options{conf} // [] });
	$node->start;
	sql($node, 'CREATE EXTENSION columnstore');
	return $node;
}

sub start_standby ($primary, $name, @conf)
{
	sql($primary, "SELECT pg_create_physical_replication_slot('$name', true)");
	$primary->backup($name);
	my $standby = PostgreSQL::Test::Cluster->new($name);
	$standby->init_from_backup($primary, $name, has_streaming => 1);
	$standby->append_conf('postgresql.conf', join "\n", "primary_slot_name = '$name'", @conf);
	$standby->start;
	return $standby;
}

# Let a new role "client", and no other, connect over TCP from this machine.  Returns its password.
sub listen_on_loopback ($node)
{
	my $password = sql($node, 'SELECT gen_random_uuid()');
	sql($node, "CREATE ROLE client LOGIN PASSWORD '$password'; GRANT CREATE ON DATABASE postgres TO client;
		GRANT CREATE ON SCHEMA public TO client");
	unlink $node->data_dir . '/pg_hba.conf';
	$node->append_conf('pg_hba.conf', "local all all trust\nlocal replication all trust\nhost all client 127.0.0.1/32 scram-sha-256");
	$node->append_conf('postgresql.conf', "listen_addresses = '127.0.0.1'");
	$node->restart;
	return $password;
}

# The output of some statements, which must succeed.
sub sql ($node, $sql) { return $node->safe_psql('postgres', $sql) }

# Their output and their errors, with SQLSTATEs.  An error does not stop the statements that follow.
sub try_sql ($node, $sql)
{
	my (undef, $output, $errors) =
	  $node->psql('postgres', $sql, on_error_stop => 0, extra_params => [ '-v', 'VERBOSITY=verbose' ]);
	return ($output, $errors =~ s/^LOCATION: .*\n?//mgr);
}

sub wait_until ($node, $condition)
{
	return $node->poll_query_until('postgres', "SELECT $condition") || die "timed out waiting until $condition";
}

# A query for rows that need several encodings.
sub sample_rows ($first, $last)
{
	return "SELECT id, id / 500 AS batch, 'city ' || hashint4(id) % 20 AS city, md5(id::text) || ' street' AS address,
		CASE WHEN id % 7 > 0 THEN hashint4(id) % 100000 * 0.01 END AS price, sqrt(id) AS weight,
		timestamp '2024-01-01' + id * interval '1 minute' AS at
		FROM generate_series($first, $last) id";
}

# An empty columnstore table for the sample rows, and a heap table with "_heap" after its name.
sub create_twins ($node, $table, $kind = '')
{
	my $columns = sample_rows(1, 0);
	return sql($node,
		"CREATE $kind TABLE $table USING columnstore AS $columns; CREATE $kind TABLE ${table}_heap USING heap AS $columns");
}

# Run statements on a table and on its twin.  They say TWIN for its name.
sub on_twins ($node, $table, $sql)
{
	return sql($node, join ";\n", map { $sql =~ s/\bTWIN\b/$_/gr } $table, "${table}_heap");
}

# A query whose one row depends on every value of a table, but not on the order of rows.
sub fingerprint ($table)
{
	return "SELECT count(*), sum(hashtextextended(whole_row::text, 0)) FROM $table whole_row";
}

sub is_sound ($node, $table, $name)
{
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(sql($node, "SELECT * FROM columnstore.verify('$table')"), '', "$name: verify finds nothing");
}

sub matches_heap ($node, $table, $name)
{
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is(sql($node, fingerprint($table)), sql($node, fingerprint("${table}_heap")), "$name: rows are as on heap");
	return is_sound($node, $table, $name);
}

# A process's state and parent, or nothing if it is gone.
sub process_status ($pid)
{
	my $status = eval { slurp_file("/proc/$pid/stat") } // '';
	return $status =~ /.*\) (\S) (\d+)/s;
}

sub wait_for_state ($pid, $states)
{
	usleep(1000) while ((process_status($pid))[0] // 'Z') !~ /[$states]/;
	return;
}

# kill -9 every process of the server.  The postmaster is stopped first, so that it starts no other.
sub crash ($node)
{
	my $pidfile = $node->data_dir . '/postmaster.pid';
	my ($postmaster) = slurp_file($pidfile) =~ /^(\d+)/;
	kill 'STOP', $postmaster;
	wait_for_state($postmaster, 'T');
	my @children = grep { ((process_status($_))[1] // 0) == $postmaster } map { m{(\d+)$} } glob '/proc/[0-9]*';
	kill 'KILL', @children;
	$node->kill9;
	wait_for_state($_, 'ZX') for $postmaster, @children;

	# Until it is reaped, the dead postmaster would pass for the live holder of its lock files.
	unlink $pidfile, $node->host . '/.s.PGSQL.' . $node->port . '.lock';
	return;
}

1;
