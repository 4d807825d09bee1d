# Included by the Makefile. TESTS=FILE.bats runs only that file of tests/e2e. See docs/testing.md.

TEST_BIN := $(BUILD)/tests/bin
TEST_CC  := $(CC) -std=gnu11 -D_GNU_SOURCE -O1 -g -pthread $(WARNINGS)
UNIT     := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
PLAIN    := $(filter-out fetch,$(basename $(notdir $(wildcard tests/programs/*.c))))
PROGRAMS := unit $(PLAIN) calls-static fetch-glibc fetch-musl fetch-cares fetch-go \
	    $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),calls-32)
CONCURRENT := faults race network hosts credentials control scratch changes others_work stalls helpers fidelity findings steps

test-programs: all $(PROGRAMS:%=$(TEST_BIN)/%)

test: test-programs
	@tests/run $(BUILD) $(TESTS)

# The tests that stress concurrency, under the thread sanitizer.
test-threads:
	@TEST_WORKERS=$${TEST_WORKERS:-4} TEST_PERCENT=$${TEST_PERCENT:-25} \
		$(MAKE) SANITIZE=thread test TESTS="unit $(CONCURRENT:=.bats)"

ifeq ($(SANITIZE),thread)
TSAN_GLIB := $(BUILD)/tests/support/tsan_glib
WRAPPED   := $(BUILD)/agenttrace $(HELPERS) $(TEST_BIN)/unit

$(WRAPPED): LINK += -Wl,@$(TSAN_GLIB).wraps
$(WRAPPED): $(TSAN_GLIB).o | $(TSAN_GLIB).wraps

$(TSAN_GLIB).wraps: $(TSAN_GLIB).o
	nm $< | sed -n 's/.* T __wrap_/--wrap=/p' >$@
else ifdef SANITIZE
# gcc's UBSan shares ASan's log only if both are static. Left to start at its first report, it would
# open the log again, which a confined process cannot.
ifeq ($(findstring clang,$(shell $(CC) --version)),)
LINK += -static-libasan -static-libubsan -Wl,-init=_ZN7__ubsan27InitAsStandaloneIfNecessaryEv
endif
endif

test-agents: all
	@tests/agents/run $(BUILD) $(TESTS)

test-week: all
	@tests/week/run $(BUILD) $(TESTS)

test-suites: all
	@tests/suites/run $(BUILD) $(TESTS)

test-install:
	@bats --tap --print-output-on-failure tests/install | awk -f tests/support/count.awk

# The real kernels, emulated. KERNELS=6.1 boots only that one.
test-kernels: test-programs
	@tests/kernels/run $(BUILD) $(KERNELS)

test-kernels-short: test-programs
	@tests/kernels/run --short $(BUILD) $(KERNELS)

FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))

# clang 14 takes a variable that exists only for its cleanup to be unused.
fuzz:
	@$(MAKE) -s BUILD=build/fuzz CC=clang SANITIZE=1 fuzzers \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link -Wno-unused-variable'
	@tests/fuzz/run build/fuzz

fuzzers: $(FUZZERS)

$(FUZZERS): %: %.o $(BUILD)/libagenttrace.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS) $(RELAY_LIBS)

test-fresh:
	@tests/install/fresh

$(TEST_BIN):
	@mkdir -p $@

$(BUILD)/tests/unit/syscalls.o: tracer/transport/harmless_syscalls.txt

$(TEST_BIN)/unit: $(UNIT) $(BUILD)/libagenttrace.a | $(TEST_BIN)
	$(LINK) -o $@ $^ $(LIBS) $(RELAY_LIBS) -lcmocka

$(TEST_BIN)/%: tests/programs/%.c | $(TEST_BIN)
	$(TEST_CC) -o $@ $<

$(TEST_BIN)/%-glibc: tests/programs/%.c | $(TEST_BIN)
	$(TEST_CC) -o $@ $<

$(TEST_BIN)/%-static: tests/programs/%.c | $(TEST_BIN)
	$(TEST_CC) -static -o $@ $<

# Without their toolchains these are not built, and the tests that need them say so. Where skips are
# checked, a failed build is an error.
OPTIONAL := $(if $(EXPECTED_SKIPS),,-)

$(TEST_BIN)/%-32: tests/programs/%.c | $(TEST_BIN)
	$(OPTIONAL)$(TEST_CC) -m32 -idirafter /usr/include/x86_64-linux-gnu -static -o $@ $<

$(TEST_BIN)/%-musl: tests/programs/%.c | $(TEST_BIN)
	$(OPTIONAL)musl-gcc -static -o $@ $<

$(TEST_BIN)/%-cares: tests/programs/%.c | $(TEST_BIN)
	$(OPTIONAL)$(TEST_CC) -DWITH_CARES -Wno-deprecated-declarations -o $@ $< -lcares

$(TEST_BIN)/%-go: tests/programs/%.go | $(TEST_BIN)
	$(OPTIONAL)CGO_ENABLED=0 GOCACHE=$(abspath $(BUILD))/go-cache go build -o $@ $<

lint:
	@scripts/lint $(LANGUAGE)

-include $(UNIT:.o=.d)

.PHONY: test-programs test test-threads test-agents test-week test-suites test-install test-fresh \
	test-kernels test-kernels-short fuzz fuzzers lint
