# pg_upgrade carries the tables' files and their options: from the release in OLD_POSTGRES, or else within one release.
use v5.36;
use Columnstore::Sample qw(create_sample change_sample describe_all is_restored);
use Columnstore::Test qw(initdb_options start_node sql);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $old = start_node('old', install_path => $ENV{OLD_POSTGRES}, initdb => ['--data-checksums']);
create_sample($old);
change_sample($old, 1);
sql($old, 'BEGIN; DELETE FROM events WHERE id % 7 = 5; INSERT INTO part1 TABLE part1; ROLLBACK');
my $expected = describe_all($old);
$old->stop;

# Linking spends the old cluster, so it comes last.
for my $mode (qw(copy link))
{
	my $new = PostgreSQL::Test::Cluster->new($mode);
	$new->init(extra => [ initdb_options($new), '--data-checksums' ]);
	my $name = sprintf '%s from %d to %d', $mode, $old->pg_version->major, $new->pg_version->major;
	command_ok(
		[
			'pg_upgrade', '--no-sync', $mode eq 'link' ? '--link' : (),
			'-b', $old->config_data('--bindir'), '-B', $new->config_data('--bindir'),
			'-d', $old->data_dir, '-D', $new->data_dir, '-s', $new->host, '-p', $old->port, '-P', $new->port
		],
		"$name: pg_upgrade");
	$new->append_conf('postgresql.conf', 'columnstore.autocompact = off');
	$new->start;
	is_restored($new, $expected, $name);
	$new->stop;
}

done_testing();
