# Included by the Makefile. BENCH="grep --rounds 21" passes arguments to bench/bench.py.

BENCH_PROGRAMS := $(BUILD)/bench/idle $(BUILD)/bench/work $(BUILD)/bench/decide

bench: $(BUILD)/agenttrace $(BENCH_PROGRAMS)
	@python3 -B bench/bench.py $(BUILD) $(BENCH)

$(BENCH_PROGRAMS): %: %.o $(BUILD)/libagenttrace.a
	$(LINK) -o $@ $^ $(LIBS)

-include $(BENCH_PROGRAMS:=.d)

.PHONY: bench
