EXTENSION = columnstore
MODULE_big = columnstore
OBJS = $(patsubst src/%.c,$(OBJECTS)/%.o,$(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c)))
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" columnstore.control)
DATA_built = build/columnstore--$(EXTVERSION).sql
DATA = $(wildcard src/sql/updates/columnstore--*--*.sql)
# The script's parts.  Those named here come first, because the others use them.
SQL_FIRST = $(patsubst %,src/sql/%.sql,access_method options maintenance views)
SQL_PARTS = $(SQL_FIRST) $(filter-out $(SQL_FIRST),$(sort $(wildcard src/sql/*.sql)))

PG_CPPFLAGS = -Isrc
# Contraction would let one kernel variant round differently from another.
PG_CFLAGS = $(or $(filter -O%,$(COPT)),-O3) -ffp-contract=off -fno-math-errno -fno-semantic-interposition -MMD -MP
# Every parallel worker loads the library, so its own symbols are bound in advance.
SHLIB_LINK = $(if $(filter linux,$(PORTNAME)),-Xlinker -Bsymbolic) -lzstd -lxxhash -lpcre2-8 -lroaring

# Each test starts in a database that has the extension.  Both kinds expect from expected/.
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=columnstore --encoding=UTF8 --no-locale
ISOLATION = $(sort $(basename $(notdir $(wildcard test/specs/*.spec))))
ISOLATION_OPTS = --load-extension=columnstore --encoding=UTF8 --no-locale --inputdir=test --outputdir=.
# Only the tests themselves compact.
installcheck: export PGOPTIONS += -c columnstore.autocompact=off

EXTRA_CLEAN = build

# The server's JIT never inlines this library, so its bitcode is not built.
override with_llvm = no

# POSTGRES=18 takes that release from conda-forge.
ifeq ($(origin POSTGRES),command line)
override PG_CONFIG := $(shell scripts/conda-postgres $(POSTGRES))
$(if $(PG_CONFIG),,$(error could not get PostgreSQL $(POSTGRES)))
endif
PG_CONFIG ?= pg_config
export PG_CONFIG
unexport POSTGRES

# The targets at the end install PostgreSQL where it is missing, so they must parse without it.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifeq ($(PGXS),)
all install installcheck:
	$(error "$(PG_CONFIG)" found no PGXS: install PostgreSQL's server headers, or run "make demo")
else
# Each build of PostgreSQL, with each set of flags, has objects of its own.
OBJECTS := build/objects/$(firstword $(shell { $(PG_CONFIG) --version --configure --includedir-server; \
	echo '$(CC) $(PG_CPPFLAGS) $(PG_CFLAGS) $(COPT)'; } | cksum))
include $(PGXS)
-include $(OBJS:.o=.d)

# conda-forge's PostgreSQL names a newer compiler and a header of an older C library, and brings neither along.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = gcc
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
override CPPFLAGS += -idirafter src/port
endif

$(OBJECTS)/%.o: src/%.c
	@mkdir -p $(@D)
	$(COMPILE.c) -o $@ $<

# The library is linked again when it is wanted from other objects.
$(shlib): build/linked
build/linked: FORCE
	@mkdir -p build
	@echo '$(OBJS)' | cmp -s - $@ || echo '$(OBJS)' >$@

$(DATA_built): $(SQL_PARTS)
	@mkdir -p build
	cat $^ >$@
endif

clean: clean-unit
clean-unit:
	$(if $(wildcard test/unit/Makefile),$(MAKE) -C test/unit clean)

# docs/install.md describes these two.
dist:
	@scripts/dist
deb:
	@scripts/deb

# docs/testing.md describes these.
demo:
	@scripts/demo $(ROWS)
test:
	@test/run $(ONLY)
test-checked:
	@scripts/checked test/run $(ONLY)
test-sanitized:
	@scripts/checked --address test/run $(ONLY)
test-package:
	@test/package
test-arm64:
	@test/arm64
postgres-suites:
	@scripts/with-server test/cases/postgres-suites $(ONLY)
fuzz:
	@scripts/fuzz $(SECONDS)
sqlsmith:
	@test/sqlsmith/run $(SECONDS)
bench:
	@test/bench/run $(BENCH)
shards:
	@scripts/shards $(BENCH)
lint:
	@scripts/lint $(ONLY)
format:
	@scripts/format $(FILES)

.PHONY: FORCE clean-unit dist deb demo test test-checked test-sanitized test-package test-arm64 postgres-suites fuzz \
	sqlsmith bench shards lint format
