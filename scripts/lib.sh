# shellcheck shell=bash
# What the demo, the tests and the benchmarks share: packages, a private copy of PostgreSQL with
# the extension in it, and throwaway servers.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}
libraries=(libzstd-dev libxxhash-dev libpcre2-dev libroaring-dev)
export PG_CONFIG=${PG_CONFIG:-pg_config} PYTHONDONTWRITEBYTECODE=1

die() {
	echo "$*" >&2
	exit 1
}

postgres_release() {
	"$PG_CONFIG" --version | grep -oP '^PostgreSQL \K\d+'
}

# The release of the server's headers, such as 15.4.
headers_version() {
	grep -oP '^#define PG_VERSION "\K[\d.]+' "$("$PG_CONFIG" --includedir-server)/pg_config.h"
}

# The version of the packages.  The extension's own is its first two numbers.
package_version() {
	grep -oPm1 '^  "version": "\K[^"]+' "$root/META.json"
}

postgres_is_debians() {
	[[ $("$PG_CONFIG" --bindir) == /usr/lib/postgresql/* ]]
}

postgres_is_condas() {
	[[ -d $("$PG_CONFIG" --bindir)/../conda-meta ]]
}

# need_packages [PACKAGE]...: those, and what it takes to build the extension and run a server.
# shellcheck disable=SC2120
need_packages() {
	local release postgres=()
	if [[ $PG_CONFIG == pg_config ]] && command -v dpkg-query >/dev/null &&
		[[ $(command -v pg_config || echo /usr/bin/) =~ ^(/usr)?/bin/ ]]; then
		release=$(postgres_release 2>/dev/null) || true
		((${release:-0} >= 15)) || release=N
		postgres=("postgresql-$release" "postgresql-server-dev-$release")
	fi
	"$root/scripts/install-packages" gcc libc6-dev make "${libraries[@]}" "${postgres[@]}" "$@"
}

# conda_env DIRECTORY PACKAGE...: make an environment from conda-forge unless it is there.
conda_env() {
	[[ ! -s $1/conda-meta/history ]] || return 0
	command -v micromamba >/dev/null ||
		die "This needs ${*:2} from conda-forge. Install micromamba, put it on PATH and try again."
	echo "Installing ${*:2} into $1" >&2
	micromamba create -y -q -p "$1" -c conda-forge "${@:2}" >&2
}

# private_apt DIRECTORY ARCHITECTURE source|download PACKAGE...: fetch packages into that directory, with package lists
# of its own.  So the system needs neither a deb-src entry nor another architecture.
private_apt() {
	local file options type=deb
	[[ $3 != source ]] || type=deb-src
	mkdir -p "$1"/{lists/partial,parts}
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
		[[ ! -f $file ]] || sed -E "s/^(Types: )?deb( |\$)/\1$type\2/" "$file" >"$1/parts/${file##*/}"
	done
	options=(-qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$1/parts" -o Dir::State::Lists="$1/lists"
		-o Dir::Cache="$1" -o APT::Sandbox::User=root -o "APT::Architecture=$2" -o "APT::Architectures=$2")
	(cd "$1" && apt-get "${options[@]}" update && apt-get "${options[@]}" "${@:3}") >/dev/null
}

# Prints where PostgreSQL's source is: POSTGRES_SOURCE, or Debian's source package.
postgres_source() {
	local release home
	release=$(postgres_release)
	home=$cache/columnstore-postgres-$release
	if [[ ! -d ${POSTGRES_SOURCE:-$home/source} ]]; then
		[[ -z ${POSTGRES_SOURCE:-} ]] || die "POSTGRES_SOURCE names no directory: $POSTGRES_SOURCE"
		"$root/scripts/install-packages" dpkg-dev &&
			private_apt "$home" "$(dpkg --print-architecture)" source "postgresql-$release" &&
			mv "$home"/postgresql-*/ "$home/source" || return 1
	fi
	echo "${POSTGRES_SOURCE:-$home/source}"
}

# Prints the environment that has the Python formatter and linters.
python_tools() {
	conda_env "$cache/columnstore-lint" python=3.12 ruff mypy types-psycopg2 psycopg python-duckdb &&
		echo "$cache/columnstore-lint"
}

# The C files that are formatted and linted, relative to the root.
c_files() {
	(cd "$root" && find src test -name '*.[ch]' -not -path '*/build/*' | sort)
}

# submake ARGUMENT...: make on every core, free of the flags of a make that called us.
submake() {
	MAKEFLAGS='' make -s -j"$(nproc)" PG_CONFIG="$PG_CONFIG" "$@"
}

# as_owner COMMAND...: run as the servers' owner.  PostgreSQL refuses to run as root.
as_owner() {
	if ((EUID == 0)); then
		HOME=$stage setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@"
	else
		"$@"
	fi
}

give_to_owner() {
	((EUID != 0)) || chown -R nobody "$@"
}

# Debian offers only its newest headers, and a library built with them may not load into an older
# server.  Upgrading the installed server would restart its clusters, so the copy is upgraded.
match_server_to_headers() {
	local headers version package
	headers=$(headers_version)
	[[ $("$1/postgres" --version) != *") $headers"* && $1 == "$stage"/pg/usr/lib/postgresql/* ]] || return 0
	version=$(dpkg-query -W -f '${Version}' "postgresql-server-dev-${headers%%.*}")
	package=$cache/columnstore-server/$version
	if ! compgen -G "$package/*.deb" >/dev/null; then
		mkdir -p "$package"
		(cd "$package" && apt-get -qq -o APT::Sandbox::User=root download "postgresql-${headers%%.*}=$version")
	fi
	dpkg-deb -x "$package"/*.deb "$stage/pg"
}

# conda-forge's PostgreSQL looks for its files only under the prefix that conda wrote into its programs.  The copy's
# programs are given a prefix of their own in the same way: a path no longer than the first, padded with zeros.
relocate_conda_postgres() {
	local old new
	postgres_is_condas || return 0
	old=$(dirname "$("$PG_CONFIG" --bindir)")
	new=$stage/v$(postgres_release)
	((${#new} <= ${#old})) || die "TMPDIR is too long: \"$new\" must be no longer than \"$old\""
	ln -s "$stage/pg$old" "$new"
	# shellcheck disable=SC2016 # Perl's variables
	grep -rlZF "$old" "$new"/{bin,lib/pgxs/src/test} | OLD=$old NEW=$new xargs -0 perl -0777 -pi -e \
		's{\0\K\Q$ENV{OLD}\E([^\0]*)}{pack "a" . length $&, $ENV{NEW} . $1}ge'
}

# Copy the PostgreSQL that PG_CONFIG names into the stage, without the extension; its programs are then in $bindir.
# PostgreSQL finds its files relative to its programs, so the copy works where it is.
copy_postgres() {
	local directory
	for directory in $("$PG_CONFIG" --bindir --pkglibdir --sharedir); do
		mkdir -p "$stage/pg$directory"
		cp -RP "$directory/." "$stage/pg$directory"
	done
	bindir=$stage/pg$("$PG_CONFIG" --bindir)
	match_server_to_headers "$bindir"
	relocate_conda_postgres
	remove_extension
	give_to_owner "$stage"
}

# install_extension [SOURCE]: build it, and install it into the copy.
# shellcheck disable=SC2120
install_extension() {
	echo "Building against $("$PG_CONFIG" --version)" >&2
	submake -C "${1:-$root}" install DESTDIR="$stage/pg"
	give_to_owner "$stage/pg"
}

remove_extension() {
	rm -f "$stage/pg$("$PG_CONFIG" --pkglibdir)/columnstore.so" "$stage/pg$("$PG_CONFIG" --sharedir)"/extension/columnstore[.-]*
}

# Make the directory $stage, which is removed on exit, with the servers in it.
make_stage() {
	stage=$(mktemp -d "${TMPDIR:-/tmp}/columnstore.XXXXXX")
	trap remove_stage EXIT
	trap 'exit 130' INT TERM HUP
}

# A stage with a copy of PostgreSQL.  From here on PATH leads to the copy, and no PG* variable to anyone's server.
stage_bare_postgres() {
	local name
	make_stage
	PG_CONFIG=$(realpath -s "$(command -v "$PG_CONFIG")")
	copy_postgres

	for name in $(compgen -e PG); do
		[[ $name == PG_* ]] || unset "$name"
	done
	export PATH=$bindir:$PATH
	# The servers' owner may be unable to read the original of a PostgreSQL that has its own libpq.
	[[ ! -f $bindir/../lib/libpq.so ]] || grep -qF "\$ORIGIN" "$bindir/psql" ||
		export LD_LIBRARY_PATH=$bindir/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

stage_postgres() {
	stage_bare_postgres
	install_extension
}

remove_stage() {
	local pidfile
	cd /
	while read -r pidfile; do
		as_owner pg_ctl -D "${pidfile%/*}" -m immediate stop &>/dev/null || true
	done < <(find "$stage" -path "$stage/pg" -prune -o -name postmaster.pid -print)
	rm -rf "$stage"
}

# start_server DIRECTORY [SETTING=VALUE]...: start a new cluster that listens only on a socket in
# that directory, and point PG* at it.
start_server() {
	local home=$1
	shift
	(
		cd "$stage" || exit
		as_owner mkdir -p "$home"
		as_owner initdb -D "$home/data" -U postgres -A trust -E UTF8 --locale=C -N >/dev/null
		printf '%s\n' "listen_addresses=''" "unix_socket_directories='$home'" port=5432 \
			max_prepared_transactions=10 "$@" >>"$home/data/postgresql.conf"
		as_owner pg_ctl -D "$home/data" -l "$home/server.log" start >/dev/null ||
			die "$(cat "$home/server.log")"
	)
	export PGHOST=$home PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
}

stop_server() {
	(cd "$stage" && as_owner pg_ctl -D "$PGHOST/data" -m immediate stop >/dev/null)
}
