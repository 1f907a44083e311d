# The recipe of docs/operations.md, with the real pg_cron, in both of its ways of running a job.
# Packages: postgresql-N-cron
use v5.36;
use Columnstore::Test qw(start_node sql wait_until create_twins on_twins sample_rows matches_heap);
use Columnstore::Workers qw(worker_conf status);
use Test::More;

my $node = start_node('main', conf => [ worker_conf() ]);
if (!sql($node, "SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_cron'"))
{
	Test::More->builder->skip('this PostgreSQL has no pg_cron');
	done_testing();
	exit;
}
$node->append_conf('postgresql.conf', "shared_preload_libraries = 'pg_cron'\ncron.host = '" . $node->host . "'");
$node->restart;

# The jobs run when the server starts, which saves waiting for the next minute.
create_twins($node, $_) for qw(events foreign_events);
sql($node, <<'SQL');
CREATE EXTENSION pg_cron;
SELECT columnstore.configure(t, order_by => 'city', auto_compact => false) FROM unnest('{events, foreign_events}'::regclass[]) t;
CREATE ROLE keeper LOGIN;
ALTER TABLE events OWNER TO keeper;
GRANT USAGE ON SCHEMA cron TO keeper;
SET ROLE keeper;
SELECT cron.schedule('compact', '@reboot', 'CALL columnstore.compact()');
SQL

my $nruns = 0;
for my $in_workers (qw(off on))
{
	on_twins($node, $_, 'INSERT INTO TWIN ' . sample_rows(1, 900)) for qw(events foreign_events);
	is(status($node, 'events', 'log_rows'), 900, "background workers $in_workers: new rows are in the log");
	$node->append_conf('postgresql.conf', "cron.use_background_workers = $in_workers");
	$node->restart;
	$nruns++;
	wait_until($node, "count(*) = $nruns FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')");
	is(sql($node, "SELECT return_message FROM cron.job_run_details WHERE status = 'failed'"), '', 'the job succeeds');
	is(status($node, 'events', 'log_rows, sorted_runs, compactions'), "0|1|$nruns", 'it alone has compacted the table');
	is(status($node, 'foreign_events', 'log_rows'), 900 * $nruns, "and not another owner's");
	matches_heap($node, 'events', "background workers $in_workers");
}

done_testing();
