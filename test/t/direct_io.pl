# Without the kernel's cache every read waits for the device, so scans read ahead for themselves.
use v5.36;
use Columnstore::Test qw(start_node sql create_twins on_twins sample_rows matches_heap);
use Fcntl qw(O_CREAT O_DIRECT O_RDWR);
use Test::More;

my $node = start_node('main', conf => ['shared_buffers = 2MB']);
create_twins($node, 't');

# The tablet of the second load lies in the gaps that the first leaves, and past them.
on_twins($node, 't', 'INSERT INTO TWIN ' . sample_rows(1, 10000) . '; DELETE FROM TWIN WHERE id < 9000; VACUUM (TRUNCATE false) TWIN');
on_twins($node, 't', 'INSERT INTO TWIN ' . sample_rows(10001, 50000));
$node->append_conf('postgresql.conf', 'debug_io_direct = data')
  if sql($node, 'SHOW server_version_num') >= 160000 && sysopen my $probe, $node->basedir . '/probe', O_CREAT | O_DIRECT | O_RDWR;
$node->restart;
matches_heap($node, 't', 'cold');
on_twins($node, 't', 'INSERT INTO TWIN ' . sample_rows(50001, 53000));
matches_heap($node, 't', 'extended');

done_testing();
