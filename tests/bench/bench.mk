# Included by the Makefile. BENCH="grep --rounds 21" passes arguments to tests/bench/bench.py.

BENCH_PROGRAMS := $(BUILD)/tests/bench/idle $(BUILD)/tests/bench/work $(BUILD)/tests/bench/decide

bench: all $(BENCH_PROGRAMS)
	@python3 -B tests/bench/bench.py $(BUILD) $(BENCH)

$(BENCH_PROGRAMS): %: %.o $(BUILD)/libagenttrace.a
	$(LINK) -o $@ $^ $(LIBS)

-include $(BENCH_PROGRAMS:=.d)

.PHONY: bench
