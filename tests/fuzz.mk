# `make fuzz` runs libFuzzer on each parser for FUZZ_SECONDS, and `make fuzz-npy` on one. It needs
# clang and libclang-rt-14-dev. An input that fails is kept in build/fuzz/work.
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ := $(abspath $(BUILD))/fuzz
PARSERS := tile assembly npy safetensors case device tuning

.PHONY: fuzz fuzzer fuzz-seeds
fuzz: $(addprefix fuzz-,$(PARSERS))

fuzzer:
	$(MAKE) $(FUZZ)/tests/fuzz BUILD=$(FUZZ) CC='$(FUZZ_CC)' WARNINGS=-w \
		CFLAGS='-O1 -gline-tables-only $(SANITIZERS) -fsanitize=fuzzer-no-link' \
		WORDY_CFLAGS=-fno-sanitize-coverage=trace-cmp

# Where the dictionary has the words, tracing each comparison would only halve the speed.
$(BUILD)/obj/compiler/%.o $(BUILD)/obj/tools/sim/%.o: COMPILE += $(WORDY_CFLAGS)

$(BUILD)/tests/fuzz: $(call objects,tests/fuzz/fuzz.c) $(addprefix $(BUILD)/lib/,libtilec.a libtilert.a)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer $^ $(LIBS) -fuse-ld=bfd -Wl,--wrap=syntax_parse,--wrap=tensor_create -o $@

fuzz-seeds: all $(PYTHON_TOOLS)
	$(PYTHON) -m tests.fuzz.seeds $(BUILD)/bin/tilec $(FUZZ)/work

fuzz-%: fuzzer fuzz-seeds
	cd $(FUZZ)/work && TILEC_FUZZ=$* \
		../tests/fuzz $* -dict=$*.dict -max_len=4096 -timeout=20 -max_total_time=$(FUZZ_SECONDS) \
		-artifact_prefix=$*- -close_fd_mask=3 -print_final_stats=1
