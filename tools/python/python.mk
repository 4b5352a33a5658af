# `make bench-python` times a small call beside PyTorch's, and `make check-torch` runs the tests that
# need PyTorch. Both install the package into the benchmark's environment.
PYTHON_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags python3))

$(call objects,$(wildcard tools/python/native/*.c)): private INCLUDES += $(PYTHON_CFLAGS)
$(BUILD)/tidy/%.ok: private INCLUDES += $(if $(findstring tools/python/,$@),$(PYTHON_CFLAGS))

.PHONY: python-for-peers bench-python check-torch
python-for-peers: all $(if $(filter $(PEERS)/%,$(BENCH_PYTHON)),$(PEERS)/installed)
	$(BENCH_PYTHON) -m pip install --quiet --disable-pip-version-check pytest ./tools/python

bench-python: python-for-peers
	@TILEC=$(abspath $(BUILD))/bin/tilec $(BENCH_PYTHON) -m tools.bench.python_calls

check-torch: python-for-peers
	TILEC=$(abspath $(BUILD))/bin/tilec $(BENCH_PYTHON) -m pytest -q tests/python/test_torch.py
