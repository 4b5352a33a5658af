# `make aarch64` cross-compiles the runtime, and what `--cpu aarch64` needs to run under qemu-user.
ARM_SYSTEM := aarch64-linux-gnu
ARM_LIB := $(BUILD)/lib/$(ARM_SYSTEM)
ARM_LIBRARIES := $(addprefix $(ARM_LIB)/,libtilert.a libtilert.so libtilert_guest.a)

.PHONY: aarch64 install-aarch64 cross-libraries
aarch64: all
	$(MAKE) cross-libraries BUILD=$(BUILD)/aarch64 CC=$(ARM_SYSTEM)-gcc AR=$(ARM_SYSTEM)-ar \
		CFLAGS=-O2 LDFLAGS=
	install -C -D -m 644 -t $(ARM_LIB) $(addprefix $(BUILD)/aarch64/lib/,$(notdir $(ARM_LIBRARIES)))

cross-libraries: $(addprefix $(BUILD)/lib/,$(notdir $(ARM_LIBRARIES)))
	@:

$(BUILD)/lib/libtilert_guest.a: $(call objects,tools/guest/guest.c) $(RUNTIME_OBJECTS)

install-aarch64: install aarch64
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/$(ARM_SYSTEM)" $(ARM_LIBRARIES)
