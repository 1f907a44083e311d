# A psql that stays connected while the test does other things.  Unlike PostgreSQL's background_psql, it may be left
# in the middle of a statement, and may lose its connection.
package Columnstore::Session;

use v5.36;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Symbol 'gensym';

sub new ($class, $node)
{
	my $self = bless { input => gensym(), output => '', errors => '' }, $class;
	$self->{psql} = IPC::Run::start(
		[ 'psql', '-XAtq', '-v', 'VERBOSITY=verbose', '-d', $node->connstr('postgres'), '-f', '-' ],
		'<pipe', $self->{input}, '>', \$self->{output}, '2>', \$self->{errors},
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	return $self;
}

# Hand text to psql, without waiting for what it does.
sub feed ($self, $text)
{
	local $SIG{PIPE} = 'IGNORE';
	$self->{input}->blocking(1);
	$self->{input}->print($text);
	return $self->{input}->flush;
}

# The output of some statements, which must succeed.
sub run ($self, $sql)
{
	$self->feed("$sql;\n\\echo done\n");
	$self->{psql}->pump until $self->{output} =~ s/\n?done\n\z//;
	die $self->{errors} if $self->{errors};
	return substr $self->{output}, 0, length $self->{output}, '';
}

# Run the last statements and leave.  Returns the output and the errors not yet seen.
sub finish ($self, $sql = '')
{
	$self->feed("$sql\n\\q\n");
	$self->{psql}->finish;
	chomp $self->{output};
	return ($self->{output}, $self->{errors});
}

1;
