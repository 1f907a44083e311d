# Property tests of src/encoding and src/tablet, which need no server.
#   make check [SEED=1] [ROUNDS=1] [NAMED='part of a name'] [SANITIZE=]
#   make fuzz [SECONDS=60]        needs clang; keeps its corpus and findings in build/fuzz
PG_CONFIG ?= pg_config
SEED ?= 1
ROUNDS ?= 1
SECONDS ?= 60

root = ../..
build = $(root)/build/unit
left_out = fuzz.c
sources = $(filter-out $(left_out),$(wildcard *.c)) $(wildcard $(root)/src/encoding/*.c $(root)/src/tablet/*.c)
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
	@ASAN_OPTIONS=detect_leaks=0 $< $(SEED) $(ROUNDS) '$(NAMED)'

fuzz:
	@$(MAKE) build=$(root)/build/fuzz left_out='main.c test_%' CC=$(if $(findstring clang,$(CC)),$(CC),clang) \
		SANITIZE='$(sanitizers) -fsanitize=fuzzer' run-fuzzer

run-fuzzer: $(build)/unit
	@mkdir -p $(build)/corpus
	CORPUS=$(build)/corpus $< -max_total_time=$(SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(build)/ $(build)/corpus

$(build)/unit: $(objects)
	$(CC) $(CFLAGS) -o $@ $^ $(LDLIBS)

$(build)/%.o: %.c $(build)/flags
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(build)/flags: FORCE
	@mkdir -p $(build)
	@echo '$(CC) $(CPPFLAGS) $(CFLAGS)' | cmp -s - $@ || echo '$(CC) $(CPPFLAGS) $(CFLAGS)' >$@

clean:
	rm -rf $(build) $(root)/build/fuzz

-include $(objects:.o=.d)
.PHONY: check fuzz run-fuzzer clean FORCE
