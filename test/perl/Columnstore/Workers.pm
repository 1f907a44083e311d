# What the tests of background compaction share.
package Columnstore::Workers;

use v5.36;
use Columnstore::Test qw(sql wait_until);
use Exporter 'import';

our @EXPORT_OK = qw(worker_conf status wait_until_compact wait_until_no_worker);

sub worker_conf () { return ('columnstore.autocompact = on', "columnstore.autocompact_interval = '1s'") }

# Some columns of a table's row in columnstore.tables.
sub status ($node, $table, $columns)
{
	return sql($node, "SELECT $columns FROM columnstore.tables WHERE table_name = '$table'::regclass");
}

sub wait_until_compact ($node, $table, $condition = 'true')
{
	return wait_until($node,
		"NOT needs_compaction AND log_rows = 0 AND dead_rows = 0 AND $condition FROM columnstore.tables WHERE table_name = '$table'::regclass");
}

sub wait_until_no_worker ($node)
{
	return wait_until($node, "count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'columnstore worker'");
}

1;
