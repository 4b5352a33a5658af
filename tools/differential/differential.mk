# `make differential` compares the targets on random programs; DIFFERENTIAL_FLAGS=--help has more.
.PHONY: differential planted

differential: $(BUILD)/bin/tilec $(if $(findstring aarch64,$(DIFFERENTIAL_FLAGS)),aarch64)
	@python3 -m tools.differential --tilec $< --keep $(BUILD)/differential $(DIFFERENTIAL_FLAGS)

# `make planted` shows that they can fail. The faulty object takes the place of the library's.
planted: all
	@python3 -m tools.differential.planted --build $(BUILD) $(ONLY)

$(BUILD)/bin/planted: $(BUILD)/planted.c $(MAIN_OBJECT) $(addprefix $(BUILD)/lib/,libtilec.a libtilert.a)
	$(COMPILE) -w $(LDFLAGS) $^ $(LIBS) -o $@
