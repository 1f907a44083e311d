# Property tests of src/encoding and src/tablet, which need no server.
#   make check [SEED=1] [ROUNDS=1] [SANITIZE=]
PG_CONFIG ?= pg_config
SEED ?= 1
ROUNDS ?= 1

root = ../..
build = $(root)/build/unit
sources = $(wildcard *.c $(root)/src/encoding/*.c $(root)/src/tablet/*.c)
objects = $(addprefix $(build)/,$(notdir $(sources:.c=.o)))
vpath %.c $(root)/src/encoding $(root)/src/tablet

# Sanitizers are used if a program built with them runs here.
sanitizers = -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE := $(shell mkdir -p $(build); echo 'int main(void) { return 0; }' | \
	$(CC) $(sanitizers) -xc -o $(build)/probe - 2>/dev/null && \
	ASAN_OPTIONS=detect_leaks=0 $(build)/probe 2>/dev/null && echo $(sanitizers))

CPPFLAGS := -I$(root)/src -isystem $(shell $(PG_CONFIG) --includedir-server) -D_GNU_SOURCE -DUSE_ASSERT_CHECKING
CFLAGS = -O1 -g -Wall -Wmissing-prototypes -fno-strict-aliasing -fwrapv -ffp-contract=off $(SANITIZE)
LDLIBS := -L$(shell $(PG_CONFIG) --pkglibdir) -L$(shell $(PG_CONFIG) --libdir) -lpgport -lzstd -lroaring -lm

check: $(build)/unit
	@ASAN_OPTIONS=detect_leaks=0 $< $(SEED) $(ROUNDS)

$(build)/unit: $(objects)
	$(CC) $(CFLAGS) -o $@ $^ $(LDLIBS)

$(build)/%.o: %.c $(build)/flags
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(build)/flags: FORCE
	@mkdir -p $(build)
	@echo '$(CC) $(CPPFLAGS) $(CFLAGS)' | cmp -s - $@ || echo '$(CC) $(CPPFLAGS) $(CFLAGS)' >$@

clean:
	rm -rf $(build)

-include $(objects:.o=.d)
.PHONY: check clean FORCE
