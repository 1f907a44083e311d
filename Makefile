EXTENSION = columnstore
MODULE_big = columnstore
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))
DATA_built = build/columnstore--0.1.sql
# The script's parts.  Those named here come first, because the others use them.
SQL_FIRST = $(patsubst %,src/sql/%.sql,access_method options maintenance views)
SQL_PARTS = $(SQL_FIRST) $(filter-out $(SQL_FIRST),$(sort $(wildcard src/sql/*.sql)))

PG_CPPFLAGS = -Isrc
# Contraction would let one kernel variant round differently from another.
PG_CFLAGS = -O3 -ffp-contract=off -fno-math-errno -fno-semantic-interposition -MMD -MP
# Every parallel worker loads the library, so its own symbols are bound in advance.
SHLIB_LINK = $(if $(filter linux,$(PORTNAME)),-Xlinker -Bsymbolic) -lzstd -lxxhash -lpcre2-8 -lroaring

# Each test starts in a database that has the extension.  Both kinds expect from expected/.
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=columnstore --encoding=UTF8 --no-locale
ISOLATION = $(sort $(basename $(notdir $(wildcard test/specs/*.spec))))
ISOLATION_OPTS = --load-extension=columnstore --encoding=UTF8 --no-locale --inputdir=test --outputdir=.
# Only the tests themselves compact.
installcheck: export PGOPTIONS += -c columnstore.autocompact=off

EXTRA_CLEAN = build $(OBJS:.o=.d)

# The server's JIT never inlines this library, so its bitcode is not built.
override with_llvm = no

PG_CONFIG ?= pg_config
export PG_CONFIG

# The targets at the end install PostgreSQL where it is missing, so they must parse without it.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifeq ($(PGXS),)
all install installcheck:
	$(error "$(PG_CONFIG)" found no PGXS: install PostgreSQL's server headers, or run "make demo")
else
include $(PGXS)
-include $(OBJS:.o=.d)

$(DATA_built): $(SQL_PARTS)
	@mkdir -p build
	cat $^ >$@

# Objects are stale when PostgreSQL's release, its configuration or the flags change.
BUILD_ID = $(VERSION) $(shell cksum <$(includedir_server)/pg_config.h) $(CC) $(PG_CFLAGS) $(COPT)
$(OBJS): build/flags
build/flags: FORCE
	@mkdir -p build
	@echo '$(BUILD_ID)' | cmp -s - $@ || echo '$(BUILD_ID)' >$@
endif

clean: clean-unit
clean-unit:
	$(if $(wildcard test/unit/Makefile),$(MAKE) -C test/unit clean)

# docs/testing.md describes these.
demo:
	@scripts/demo $(ROWS)
test:
	@test/run $(ONLY)
test-checked:
	@scripts/checked test/run $(ONLY)
postgres-suites:
	@scripts/with-server test/cases/postgres-suites $(ONLY)
bench:
	@test/bench/run $(BENCH)
lint:
	@scripts/lint $(ONLY)
format:
	@scripts/format $(FILES)

.PHONY: FORCE clean-unit demo test test-checked postgres-suites bench lint format
