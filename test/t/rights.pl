# Every routine and view of the schema, used by roles that lack rights.  They are found in the catalog.  One that takes
# a table is tried by itself; any other that SQL can call needs a line in %calls or %refused.
use v5.36;
use Columnstore::Test qw(start_node sql try_sql);
use Test::More;

my $node = start_node('main');
sql($node, <<'SQL');
CREATE ROLE owner; CREATE ROLE stranger; CREATE ROLE one_column; CREATE ROLE some_rows;
GRANT CREATE ON SCHEMA public TO owner;
SET ROLE owner;
CREATE TABLE private (id int, word text, amount int, tags text[], at timestamptz) USING columnstore;
SELECT columnstore.configure('private', order_by => 'word', bloom => 'word', inverted => '{tags}',
	time_column => 'at', ttl => '1 year');
SELECT columnstore.add_rollup('private', 'words', 'word', 'max(amount)');
INSERT INTO private SELECT i, 'secret' || i % 3, 77700777, '{secret}', now() FROM generate_series(1, 5000) i;
CALL columnstore.compact('private');
INSERT INTO private VALUES (0, 'secret', 77700777);
GRANT SELECT (id) ON private TO one_column;
GRANT SELECT ON private TO some_rows;
ALTER TABLE private ENABLE ROW LEVEL SECURITY;
SQL
my $secret = qr/secret|77700777/;

# Routines that take no table, by name.  The caller needs rights only on what it passes in.
my %calls = (
	merge_moments => 'merge_moments(ARRAY[1, VALUE, 0])',
	merge_lists => 'merge_lists(ARRAY[VALUE::text])',
	approx_count_distinct => 'approx_count_distinct(VALUE)',
	approx_count_distinct_state => 'approx_count_distinct_state(VALUE)',
	approx_count_distinct_merge => 'approx_count_distinct_merge(NULLIF(VALUE, VALUE)::text::bytea)',
	approx_percentile => 'approx_percentile(VALUE, 0.5), columnstore.approx_percentile(VALUE, ARRAY[0.5])',
	approx_percentile_state => 'approx_percentile_state(VALUE)',
	approx_percentile_merge => 'approx_percentile_merge(NULLIF(VALUE, VALUE)::text::bytea, 0.5)');

# Those that only the planner may call.
my %refused = (
	partial => "partial('x', 1)",
	make_state => 'make_state(1)',
	merge_states => "merge_states('\\x00', 1)");

# The output and the SQLSTATE of a statement.
sub as_role ($role, $sql)
{
	my ($output, $errors) = try_sql($node, "SET ROLE $role; $sql");
	unlike("$output$errors", $secret, "$role sees no value: $sql") if $role ne 'owner';
	return ($output, $errors =~ /ERROR:  (\w{5}):/ ? $1 : '');
}

sub state_of_table ()
{
	return sql($node, 'TABLE columnstore.tables; SELECT label FROM pg_seclabel ORDER BY 1');
}

sub try_on_table ($name, $kind, $result, @types)
{
	my $arguments = join ', ', "'private'", map { $_ eq 'text' ? "'x'" : "NULL::$_" } @types;
	my $sql = ($kind eq 'p' ? 'CALL' : 'SELECT * FROM') . " columnstore.$name($arguments)";
	for my $role (qw(stranger one_column some_rows))
	{
		my ($output, $state) = as_role($role, $sql);
		if ($result eq 'void') { is($state, 42501, "$role is refused: $sql") }
		elsif ($role ne 'some_rows') { like("$output$state", qr/^(?:42501)?$/, "$role gets nothing: $sql") }
	}
	return $sql;
}

my $before = state_of_table();
my @owners_calls;
for (split /\n/, sql($node, <<'SQL'))
SELECT proname, prokind, prorettype::regtype, prosecdef,
	array_to_string((proargtypes::oid[])[0 : pronargs - pronargdefaults - 1]::regtype[], ','), proargtypes[0]::regtype
FROM pg_proc WHERE pronamespace = 'columnstore'::regnamespace ORDER BY 1, 5
SQL
{
	my ($name, $kind, $result, $is_definer, $required, $first) = split /\|/;
	my @types = split /,/, $required;
	is($is_definer, 'f', "$name runs with its caller's rights");
	if ($first && $first eq 'regclass')
	{
		push @owners_calls, try_on_table($name, $kind, $result, @types[ 1 .. $#types ]);
	}
	elsif ($required =~ /\binternal\b/ || $result eq 'event_trigger')
	{
		# Some releases let a null stand for an argument of type internal.
		my $sql = "SELECT columnstore.$name(" . join(', ', map { /internal/ ? 'NULL' : /any/ ? '1' : "NULL::$_" } @types) . ')';
		my ($output, $state) = as_role('stranger', $sql);
		ok($state || $output eq '', "it does nothing when called directly: $sql");
	}
	elsif ($refused{$name})
	{
		is((as_role('stranger', "SELECT columnstore.$refused{$name}"))[1], '0A000', "$name is refused");
	}
	elsif (ok($calls{$name}, "$name is covered by this test"))
	{
		my $sql = "SELECT columnstore.$calls{$name} FROM";
		is((as_role('stranger', "$sql generate_series(1, 3) i" =~ s/VALUE/i/gr))[1], '', "$name is for everyone");
		is((as_role('one_column', "$sql private" =~ s/VALUE/amount/gr))[1], 42501, "$name needs the right to the column");
		as_role('some_rows', "$sql private" =~ s/VALUE/amount/gr);
	}
}
my $by_rollup = 'SELECT word, max(amount) FROM private GROUP BY 1';
like((as_role('owner', "EXPLAIN $by_rollup"))[0], qr/Rollup: words/, "the owner's query uses the rollup");
as_role($_, $by_rollup) for qw(stranger one_column some_rows);
is((as_role('stranger', 'CALL columnstore.compact()'))[1], '', 'compacting all tables passes over those of others');

for my $view (split /\n/, sql($node, "SELECT oid::regclass FROM pg_class WHERE relnamespace = 'columnstore'::regnamespace AND relkind <> 'c'"))
{
	like(join('', as_role($_, "TABLE $view")), qr/^(?:42501)?$/, "$_ gets nothing from $view") for qw(stranger one_column);
	as_role('some_rows', "TABLE $view");
	is(sql($node, "SELECT has_table_privilege('stranger', '$view', 'INSERT, UPDATE, DELETE')"), 'f', "$view is read-only");
}

is((as_role('some_rows', $_))[1], 42501, "refused: $_")
  for "SECURITY LABEL FOR columnstore ON TABLE private IS 'bloom=off'", 'DROP EXTENSION columnstore', 'CREATE TABLE columnstore.mine ()';
is(state_of_table(), $before, 'none of this has changed the table');

like((as_role('owner', "TABLE columnstore.$_"))[0], qr/^private\|/, "the owner sees $_") for qw(tables tablets columns rollups policies);
isnt((as_role('owner', $_))[1], 42501, "the owner may: $_") for @owners_calls;
unlike(PostgreSQL::Test::Utils::slurp_file($node->logfile), qr/terminated by signal/, 'nothing crashed');

done_testing();
