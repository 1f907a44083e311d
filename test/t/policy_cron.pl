# Without the launcher, pg_cron is the clock of policies, and configure finds its job.
# Packages: postgresql-N-cron
use v5.36;
use Columnstore::Test qw(start_node sql try_sql wait_until);
use Test::More;

my $node = start_node('main');
if (!sql($node, "SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_cron'"))
{
	Test::More->builder->skip('this PostgreSQL has no pg_cron');
	done_testing();
	exit;
}
$node->append_conf('postgresql.conf', "shared_preload_libraries = 'pg_cron'\ncron.use_background_workers = on");
$node->restart;
sql($node, <<'SQL');
CREATE EXTENSION pg_cron;
CREATE TABLE t USING columnstore AS SELECT now() - days * interval '1 day' AS ts FROM generate_series(0, 9) days;
CREATE ROLE keeper;
ALTER TABLE t OWNER TO keeper;
SQL

my $configure = "SET client_min_messages = notice; SELECT columnstore.configure('t', time_column => 'ts', ttl => '60 hours')";
like((try_sql($node, $configure))[1], qr/no job of pg_cron was found/, 'pg_cron without a job is no clock');
like((try_sql($node, "SET ROLE keeper; $configure"))[1], qr/\A(?!.*ERROR).*no job/s, 'an owner who may not use pg_cron is told the same');
sql($node, "SELECT cron.schedule('compact', '\@reboot', 'CALL columnstore.compact()')");
is((try_sql($node, $configure))[1], '', 'a job is a clock');
$node->restart;
wait_until($node, "count(*) = 1 FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')");
is(sql($node, 'SELECT count(*) FROM t'), 3, 'the job has had rows expire');

done_testing();
