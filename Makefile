# `make` builds the compiler and the runtime; tests/tests.mk adds the checks.
BUILD ?= build
LLVM_CONFIG ?= llvm-config-19
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Werror
INCLUDES := -I. -I$(BUILD)/gen -isystem $(shell $(LLVM_CONFIG) --includedir)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -ffp-contract=off
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -MMD -MP
# Linked in, LLVM costs a command nothing until it is used; loading its library takes tens of ms.
LLVM_LIBS := $(shell $(LLVM_CONFIG) --link-static --ldflags \
	--libs x86codegen aarch64codegen orcjit passes) \
	-no-pie -fuse-ld=gold -lz -lzstd -lstdc++
LIBS := $(LLVM_LIBS) -lcjson -lm -pthread

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

COMPILER_OBJECTS := $(call objects,$(call sources,compiler))
RUNTIME_OBJECTS := $(call objects,$(filter-out runtime/mpi/%,$(call sources,runtime)))
HEADERS := $(addprefix $(BUILD)/include/,tilert.h tilert_collectives.h tilert_shards.h)
MAIN_OBJECT := $(call objects,tools/cli/main.c)
TOOL_OBJECTS := $(filter-out $(MAIN_OBJECT),\
	$(call objects,$(call sources,$(filter-out $(addprefix tools/,bench/ guest/ python/),$(wildcard tools/*/)))))

.PHONY: all objects clean
.DELETE_ON_ERROR:
all: $(BUILD)/bin/tilec $(BUILD)/lib/libtilert.a $(BUILD)/lib/libtilert.so $(HEADERS)

# A folder that generates sources or adds targets keeps its rules beside them.
include $(wildcard compiler/*/*.mk runtime/*/*.mk tools/*/*.mk dsl-examples/*.mk tests/*.mk)

objects: $(COMPILER_OBJECTS) $(RUNTIME_OBJECTS) $(TOOL_OBJECTS)

$(RUNTIME_OBJECTS): COMPILE += -fPIC -fvisibility=hidden

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/lib/libtilec.a: $(COMPILER_OBJECTS) $(TOOL_OBJECTS)
$(BUILD)/lib/libtilert.a: $(RUNTIME_OBJECTS)
$(BUILD)/lib/%.a:
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

# Its worker threads outlive a dlclose, so it must stay mapped.
$(BUILD)/lib/libtilert.so: $(RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,nodelete,-soname,libtilert.so $^ -pthread -o $@

$(BUILD)/include/%.h: runtime/%.h
	install -D -m 644 $< $@

$(BUILD)/bin/tilec: $(MAIN_OBJECT) $(BUILD)/lib/libtilec.a $(BUILD)/lib/libtilert.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
