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

sub log_rows ($table)
{
	return sql($node, "SELECT log_rows FROM columnstore.table_info('$table')");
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

# A role that may only maintain tables compacts those that it could VACUUM, and learns none of their values.
sub try_maintainer ($role, $grant, $revoke)
{
	sql($node, <<"SQL");
CREATE ROLE $role; $grant;
SET ROLE owner;
CREATE TABLE failing (word text) USING columnstore;
SELECT columnstore.configure('failing', compact_query => 'SELECT word::int::text FROM rows');
INSERT INTO failing VALUES ('secret');
INSERT INTO private VALUES (0, 'secret', 77700777, NULL, now() - interval '2 years'), (0, 'secret', 77700777, NULL, now());
SQL
	sql($node, "GRANT MAINTAIN ON failing TO $role") if $grant =~ /MAINTAIN/;
	like((as_role($role, "SELECT * FROM columnstore.preview('private')"))[0], qr/^private\|ttl\|1\|/, "$role may preview");
	is((as_role($role, "CALL columnstore.compact('private')"))[1], '', "$role may compact");
	is(log_rows('private'), 0, "$role has compacted");

	for my $sql (grep { !/\.(?:compact|preview)\(/ } @owners_calls, 'TABLE private')
	{
		like(join('', as_role($role, $sql)), qr/^(?:42501)?$/, "$role gets nothing: $sql");
	}
	is((as_role($role, "SELECT columnstore.$_"))[1], 42501, "$role is refused: $_")
	  for "configure('private', ttl => '1 s')", "reset('private')", "add_rollup('private', 'x')", "drop_rollup('private', 'words')";

	for my $sql ("SELECT * FROM columnstore.preview('failing')", "CALL columnstore.compact('failing')", 'CALL columnstore.compact()')
	{
		is((as_role($role, $sql))[1], 22000, "$role learns only that the policy failed: $sql");
	}
	like((try_sql($node, "SET ROLE owner; CALL columnstore.compact('failing')"))[1], $secret, 'the owner learns why');
	sql($node, "DROP TABLE failing; $revoke");
	is((as_role($role, "CALL columnstore.compact('private')"))[1], 42501, "$role is refused without the right");
	return;
}

# Rights on a partitioned table do not reach its partitions.
sub try_partitions ($role, $grant)
{
	sql($node, <<'SQL');
CREATE TABLE parted (id int) PARTITION BY LIST (id);
CREATE TABLE allowed PARTITION OF parted FOR VALUES IN (1) USING columnstore;
CREATE TABLE denied PARTITION OF parted FOR VALUES IN (2) USING columnstore;
SELECT columnstore.configure('parted', compact_query => 'TABLE rows');
SQL
	sql($node, $grant =~ s/TABLE_NAME/$_/r) for qw(parted allowed);
	for my $sql ('VACUUM parted', "CALL columnstore.compact('parted')")
	{
		sql($node, 'INSERT INTO parted VALUES (1), (2)');
		like((try_sql($node, "SET ROLE $role; $sql"))[1], qr/WARNING: .*"denied"/, "$role is warned: $sql");
		ok(log_rows('allowed') == 0 && log_rows('denied') > 0, "$role skips a partition: $sql");
	}
	is((as_role($role, "SELECT table_name FROM columnstore.preview('parted')"))[0], 'allowed', "$role previews the other");
	sql($node, 'DROP TABLE parted');
	return;
}

sql($node, "SELECT columnstore.configure('private', time_column => 'at', ttl => '1 year')");
try_maintainer('database_owner', 'ALTER DATABASE postgres OWNER TO database_owner', 'ALTER DATABASE postgres OWNER TO CURRENT_USER');
try_partitions('owner', 'ALTER TABLE TABLE_NAME OWNER TO owner');
if ($node->pg_version >= 17)
{
	try_maintainer('maintainer', 'GRANT MAINTAIN ON private TO maintainer', 'REVOKE MAINTAIN ON private FROM maintainer');
	try_maintainer('member', 'GRANT pg_maintain TO member', 'REVOKE pg_maintain FROM member');
	try_partitions('maintainer', 'GRANT MAINTAIN ON TABLE_NAME TO maintainer');
}

unlike(PostgreSQL::Test::Utils::slurp_file($node->logfile), qr/terminated by signal/, 'nothing crashed');

done_testing();
