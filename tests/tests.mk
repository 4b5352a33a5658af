# `make test` runs the suite, `make sanitize` runs it again under ASan and UBSan, `make lint` checks
# the sources, and `make check` does all three and `make races`. `make check-long` adds what that
# leaves out for time.
# `make unit ONLY=pool` and `make cli ONLY=run` take one file of tests.
VENV ?= build/venv
PYTHON ?= $(VENV)/bin/python
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# Unless this is empty, the sanitized pass skips repeats of one path at other sizes and CPU levels.
BRIEF ?= 1
# The analyser's budget for each function.
TIDY_NODES ?= 1000

.PHONY: check check-long test test-programs unit cli python examples examples-aarch64 sanitize
.PHONY: lint lint-format lint-tidy lint-python

PYTHON_TOOLS := $(if $(filter $(VENV)/%,$(PYTHON)),$(VENV)/installed)

# Make puts off a job that has to wait until it has started all the others. So the programs come
# first, then the long jobs, and lint's many short ones fill the cores up to the end. `-o` spares
# `cli` a wait for what has just been made.
check: test-programs aarch64 $(abspath $(BUILD))/python/installed
	TILEC_HURRIED=$(BRIEF) $(MAKE) -o all -o aarch64 cli sanitize test races lint

check-long:
	$(MAKE) check BRIEF= TIDY_NODES=100000
	$(MAKE) cce-examples examples-aarch64 check-torch mutate ulp

test: cli unit examples $(if $(TILEC_BRIEF),,python)

$(VENV)/installed: tests/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

UNIT_TESTS := $(if $(ONLY),tests/unit/$(ONLY)_test.c,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(filter-out %_test.c,$(wildcard tests/unit/*.c))
UNIT_PROGRAM := $(BUILD)/tests/$(or $(firstword $(ONLY)),unit)

$(BUILD)/lib/libsupport.a: $(call objects,$(UNIT_SUPPORT))

$(UNIT_PROGRAM): $(call objects,$(UNIT_TESTS)) \
		$(addprefix $(BUILD)/lib/,libsupport.a libtilec.a libtilert.a)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -lcriterion $(LIBS) -o $@

test-programs: $(PYTHON_TOOLS) all $(UNIT_PROGRAM)

# Criterion passes a test whose process leaks at exit, so a leak must abort it instead. Its own
# --timeout stops no test, and it passes if the linker has dropped them all.
unit: $(UNIT_PROGRAM)
	$< --list | grep -c . >/dev/null
	ASAN_OPTIONS=abort_on_error=1:allocator_may_return_null=1 timeout -v 600 $< $(UNIT_FLAGS)

# As users get it: by pip, and away from the sources.
PYTHON_PACKAGE := $(abspath $(BUILD))/python
$(PYTHON_PACKAGE)/installed: $(shell find tools/python/native tools/python/tilec -type f ! -name '*.pyc') $(PYTHON_TOOLS)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation \
		--upgrade --target $(@D) ./tools/python
	touch $@

python: all $(PYTHON_PACKAGE)/installed
	PYTHONPATH=$(PYTHON_PACKAGE) TILEC=$(abspath $(BUILD))/bin/tilec \
		$(PYTHON) -m pytest -q tests/python/test_calls.py $(PYTEST_FLAGS)

cli: all $(PYTHON_TOOLS) $(if $(TILEC_BRIEF),,aarch64 $(PYTHON_PACKAGE)/installed)
	TILEC_BUILD=$(abspath $(BUILD)) TILEC_CFLAGS='$(filter -fsanitize=%,$(CFLAGS))' \
		$(PYTHON) -m pytest -q tests/cli$(if $(ONLY),/test_$(ONLY).py) $(PYTEST_FLAGS)

# These take long, and other examples and tests take the same paths.
REPEATED_EXAMPLES := $(foreach name,queue_rms_norm queue_softmax rms_norm add gelu swiglu \
	gemm_bias_act int8_block layer_norm grouped_gemm linear_attention paged_attention,\
	dsl-examples/$(name)/%)
BRIEF_EXAMPLES := $(filter-out $(REPEATED_EXAMPLES),$(wildcard dsl-examples/*/*.json))

examples: $(BUILD)/bin/tilec
	$< test $(if $(TILEC_BRIEF),$(BRIEF_EXAMPLES),dsl-examples)

examples-aarch64: aarch64
	$(BUILD)/bin/tilec test dsl-examples --target host --cpu aarch64

SANITIZED := BUILD=$(BUILD)/sanitize CFLAGS='-Og -g1 $(SANITIZERS)'

sanitize: $(PYTHON_TOOLS)
	$(MAKE) $(SANITIZED) test-programs
	TILEC_BRIEF=$(BRIEF) $(MAKE) $(SANITIZED) test

C_FILES := $(sort $(shell find compiler runtime tools tests $(wildcard dsl-examples) -name '*.[ch]'))
TIDY_FILES ?= $(filter %.c,$(C_FILES))
TIDIED := $(BUILD)/tidy/$(TIDY_NODES)

lint: lint-format lint-tidy lint-python

lint-format:
	$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

lint-tidy: $(patsubst %.c,$(TIDIED)/%.ok,$(TIDY_FILES))

# The object stands for the file and all that it includes.
$(TIDIED)/%.ok: $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	$(CLANG_TIDY) --quiet $*.c -- $(LANGUAGE) $(INCLUDES) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
	@touch $@

# The host apps include the headers that tilec writes.
$(call objects,$(wildcard dsl-examples/host-app/*.c)): $(DEMO)/app
$(TIDIED)/dsl-examples/%.ok: private INCLUDES += -I$(DEMO) -I$(BUILD)/include
$(BUILD)/obj/dsl-examples/%.o: private INCLUDES += -I$(DEMO) -I$(BUILD)/include

lint-python: $(PYTHON_TOOLS)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy .
