EXTENSION = columnstore
MODULE_big = columnstore
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))
DATA = src/columnstore--0.1.sql

PG_CPPFLAGS = -Isrc
# Contraction would let one kernel variant round differently from another.
PG_CFLAGS = -O3 -ffp-contract=off -fno-math-errno
SHLIB_LINK = -lzstd -lxxhash

# The server's JIT never inlines this library, so its bitcode is not built.
override with_llvm = no
override autodepend = yes

PG_CONFIG ?= pg_config
include $(shell $(PG_CONFIG) --pgxs)
