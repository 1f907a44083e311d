# Rows outlive the status of their transactions, and the wraparound of transaction ids.
use v5.36;
use Columnstore::Session;
use Columnstore::Test qw(start_node sql create_twins on_twins sample_rows matches_heap);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => ['columnstore.tablet_rows = 2000']);
create_twins($node, 'events');
on_twins($node, 'events', 'ALTER TABLE TWIN ADD PRIMARY KEY (id)');
sql($node, 'ALTER DATABASE template0 ALLOW_CONNECTIONS true');

# Jump ahead by a third of all ids, to where pg_xact knows of no transaction.
sub jump ($round)
{
	my $next = $round * 1400 * 2**20;
	$node->command_ok([qw(vacuumdb --all --freeze --quiet)], "round $round: VACUUM");
	is(sql($node, "SELECT age(relfrozenxid) < 10 FROM pg_class WHERE relname = 'events'"), 't', "round $round: it freezes");
	$node->stop;
	my $status = $node->data_dir . '/pg_xact';
	unlink glob "$status/*";
	append_to_file(sprintf('%s/%04X', $status, $next % 2**32 / 2**20), "\0" x 8192);
	system_or_bail('pg_resetwal', '-e', int $next / 2**32, '-x', $next % 2**32 + 3, '-u', $next % 2**32 + 3, $node->data_dir);
	return $node->start;
}

for my $round (1 .. 5)
{
	my $first = $round * 10000;
	on_twins($node, 'events', <<"SQL");
INSERT INTO TWIN @{[ sample_rows($first, $first + 4500) ]};
BEGIN; INSERT INTO TWIN @{[ sample_rows($first + 5000, $first + 7500) ]}; DELETE FROM TWIN WHERE id % 3 = 0; ROLLBACK;
DELETE FROM TWIN WHERE id % 100 = $round;
UPDATE TWIN SET batch = -$round WHERE id % 97 = 0;
SELECT FROM TWIN WHERE id % 50 = 10 FOR SHARE
SQL
	sql($node, "CALL columnstore.compact('events', major => true)") if $round == 4;
	jump($round);
	matches_heap($node, 'events', "round $round");
}
is(sql($node, 'SELECT pg_current_xact_id() > $$4294967296$$'), 't', 'the ids have wrapped around');

my $reader = Columnstore::Session->new($node);
my $count = $reader->run('BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM events');
sql($node, "DELETE FROM events WHERE id % 2 = 0; CALL columnstore.compact('events', major => true)");
is($reader->run('SELECT count(*) FROM events'), $count, 'an old snapshot still sees ancient rows');
$reader->finish;

done_testing();
