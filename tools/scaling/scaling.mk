# `make scaling` compares the cost of each kind of input with that of ten times as much.
.PHONY: scaling

scaling: $(BUILD)/bin/tilec
	@python3 -m tools.scaling --tilec $< $(ONLY)
