# A base backup, recovery to a point in time, promotion and pg_rewind, with data checksums turned on afterwards.
use v5.36;
use Columnstore::Sample qw(create_sample change_sample describe_all is_restored);
use Columnstore::Session;
use Columnstore::Test qw(start_node start_standby sql try_sql wait_until);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = start_node('primary', streaming => 1, archiving => 1, initdb => ['--wal-segsize=1'],
	conf => [ 'columnstore.tablet_rows = 5000', 'columnstore.standby_delay = 0', 'wal_keep_size = 200MB' ]);
create_sample($primary);
$primary->stop;
command_ok([ 'pg_checksums', '--enable', '--no-sync', $primary->data_dir ], 'checksums are turned on');
$primary->start;

# The files are copied after the checkpoint from which recovery starts, while the tables change.
my $backup = $primary->backup_dir . '/base';
my $writer = Columnstore::Session->new($primary);
$writer->feed("DELETE FROM events WHERE id = $_; CALL columnstore.compact('events', major => true);\n") for 101 .. 108;
$primary->backup('base');
is(($writer->finish)[1], '', 'compaction runs beside the backup, which checks the checksums');
command_ok([ 'pg_verifybackup', $backup ], 'pg_verifybackup');

# One point is in the middle of a transaction, and the other just before a mistake.
my %expected;
change_sample($primary, 1);
$expected{middle} = describe_all($primary);
sql($primary, "BEGIN; INSERT INTO part1 TABLE part1; DELETE FROM events WHERE id > 9000; SELECT pg_create_restore_point('middle'); COMMIT");
change_sample($primary, 2);
$expected{before_mistake} = describe_all($primary);
sql($primary, "SELECT pg_create_restore_point('before_mistake'); TRUNCATE part1; DELETE FROM events WHERE id > 2");
my $last_segment = sql($primary, 'SELECT pg_walfile_name(pg_switch_wal())');
wait_until($primary, "last_archived_wal >= '$last_segment' FROM pg_stat_archiver");

for my $point (sort keys %expected)
{
	my $node = PostgreSQL::Test::Cluster->new($point);
	$node->init_from_backup($primary, 'base', has_restoring => 1, standby => 0);
	$node->append_conf('postgresql.conf', "archive_mode = off\nrecovery_target_name = $point\nrecovery_target_action = promote");
	$node->start;
	wait_until($node, 'NOT pg_is_in_recovery()');
	is_restored($node, $expected{$point}, "recovery to $point");
	$node->stop;
}

# After a failover both servers put other rows on the same pages, and grow and cut the same files.
my $standby = start_standby($primary, 'standby', 'archive_mode = off');
change_sample($primary, 3);
$primary->wait_for_catchup($standby);
$standby->promote;
change_sample($primary, $_) for 4, 5;
sql($primary, 'DROP TABLE part1');
change_sample($standby, 6);
sql($standby, 'CHECKPOINT');
$primary->stop;

my $configuration = slurp_file($primary->data_dir . '/postgresql.conf');
my $source = $standby->connstr('postgres') . ' application_name=primary';
command_ok([ qw(pg_rewind --no-sync --write-recovery-conf -D), $primary->data_dir, "--source-server=$source" ], 'pg_rewind');
unlink $primary->data_dir . '/postgresql.conf';
$primary->append_conf('postgresql.conf', $configuration);
$primary->start;
change_sample($standby, 7);
$standby->wait_for_catchup($primary);
$primary->promote;
is_restored($primary, describe_all($standby), 'the rewound server');

# A bit flips on disk.
my $file = $primary->data_dir . '/' . sql($primary, "SELECT pg_relation_filepath('cities')");
$primary->stop;
command_ok([ 'pg_checksums', '--check', $primary->data_dir ], 'its checksums are right');
open my $handle, '+<:raw', $file or die "$file: $!";
seek $handle, -4000, 2;
print $handle 'flipped';
close $handle;
command_fails([ 'pg_checksums', '--check', $primary->data_dir ], 'pg_checksums finds damage');
$primary->start;
like((try_sql($primary, 'TABLE cities'))[1], qr/XX001: invalid page/, 'and so does a query');

done_testing();
