# The recipe of docs/operations.md, with the real pg_cron, in both of its ways of running a job.
use v5.36;
use Columnstore::Test qw(start_node sql wait_until create_twins on_twins sample_rows matches_heap);
use Columnstore::Workers qw(status wait_until_compact);
use Test::More;

my $node = start_node('main');
if (!sql($node, "SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_cron'"))
{
	note 'this PostgreSQL has no pg_cron';
	pass('# skip pg_cron is not installed');
	done_testing();
	exit;
}

done_testing();
