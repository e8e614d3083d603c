# Tests, the demo and the benchmark. docs/contributing.md describes the targets.
PYTHON   := /usr/bin/python3
PARALLEL  = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
HELPERS  := $(patsubst tests/%.c,build/%,$(wildcard tests/helpers/*.c))
BENCH    := $(patsubst tests/%.c,build/%,$(wildcard tests/bench/*.c))
FUZZERS  := $(patsubst tests/%.c,build/%,$(wildcard tests/fuzz/*.c))

# libFuzzer has no header that declares its entry point.
FUZZ_FLAGS := $(COMMON) -Wno-missing-prototypes $(SANITIZE)

# For `make e2e`: the kernel (or native, or no-lsm), and a pytest -k expression.
K ?= 6.12
T ?=
export T

# For the targets that run one suite: check, test or all.
TIER ?= all

# For `make bench`, whose T names parts.
BOOTS ?= 3

.PHONY: check test test-all test-programs unit fuzz portable e2e boots demo canary test-agents
.PHONY: bench bench-reading soak helpers

check test: test-programs
	@$(PYTHON) tools/run_tests.py --tier $@

test-all: test-programs
	@$(PYTHON) tools/run_tests.py --tier all
	@$(MAKE) --no-print-directory soak

# Set-up comes first and the build is a second make, so that -j cannot start it early.
test-programs:
	@tools/setup test
	@$(MAKE) $(PARALLEL) --silent build/sworn build/unit-tests $(HELPERS) $(FUZZERS)

demo:
	@tools/setup demo
	@$(MAKE) $(PARALLEL) --silent build/sworn
	@tools/demo/run

# GUEST=1 uses a guest even where this machine's kernel would do.
canary test-agents: GUEST_OPTION = $(if $(GUEST),--guest)
canary:
	@tools/setup test
	@$(MAKE) $(PARALLEL) --silent build/sworn
	@tools/canary/run $(GUEST_OPTION)

test-agents:
	@tools/setup test
	@$(MAKE) $(PARALLEL) --silent build/sworn
	@tests/agents/run $(GUEST_OPTION)

bench:
	@tools/setup demo
	@$(MAKE) $(PARALLEL) --silent build/sworn $(BENCH) build/bench/floor.bpf.o
	@$(PYTHON) -B tests/bench/bench.py --kernel $(K) --boots $(BOOTS) \
		$(if $(PEERS),--peers '$(PEERS)') $(if $(TETRAGON),--tetragon '$(TETRAGON)') $(T)

bench-reading: build/sworn build/helpers/bench_log
	@$(PYTHON) tests/bench/reading.py $(if $(RUN),--run $(RUN))

unit: build/unit-tests
fuzz: $(FUZZERS)
portable boots: build/sworn $(HELPERS)
unit fuzz portable boots:
	@$(PYTHON) tools/run_tests.py $@ --tier $(TIER) --select "$$T"

e2e: build/sworn $(HELPERS)
	@$(PYTHON) tools/run_tests.py $(K) --tier $(TIER) --select "$$T"

MINUTES ?= 20
soak: build/sworn $(HELPERS)
	@tools/vm -k $(K) -t $$((($(MINUTES) + 20) * 60)) \
		'MINUTES=$(MINUTES) $(PYTHON) -B -m pytest -p no:cacheprovider -qs tests/e2e/kernel/soak.py'

helpers: $(HELPERS)

build/release/portable.a: $(PORTABLE:%.c=build/release/%.o)
	rm -f $@
	$(AR) rcs $@ $^

$(HELPERS) $(filter-out %/replay,$(BENCH)): build/%: build/release/tests/%.o build/release/portable.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -pie $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(LIBS)

build/bench/replay: build/release/tests/bench/replay.o \
		$(patsubst %.c,build/release/%.o,$(filter-out userspace/cli/%,$(SOURCES)))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -pie $(LDFLAGS) -o $@ $^ $(LIBS)

build/bench/floor.bpf.o: tests/bench/bpf/floor.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF) -Ibpf -MD -MP -c -o $@ $<

build/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MD -MP -c -o $@ $<

# It holds sworn's reader against OpenSSL's.
build/fuzz/hello: LIBS += -lssl

$(FUZZERS): build/%: build/fuzz/tests/%.o $(PORTABLE:%.c=build/fuzz/%.o)
	$(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBS)

include tools/lint.mk
