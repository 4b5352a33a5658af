# TILE is where tilec was built or installed. The apps and their objects go to OUT.
TILE ?= $(or $(wildcard ../../build),$(dir $(shell command -v tilec))..)
OUT ?= $(or $(wildcard ../../build),build)/host-app

vpath %.tile ../add ../softmax

.PHONY: all
all: $(OUT)/app $(OUT)/capture

$(OUT)/app: main.c $(OUT)/add.o $(OUT)/softmax.o
$(OUT)/capture: capture.c $(OUT)/add.o $(OUT)/elementwise.o
$(OUT)/app $(OUT)/capture:
	$(CC) $(CFLAGS) -I$(OUT) -I$(TILE)/include $^ $(TILE)/lib/libtilert.a -o $@

$(OUT)/%.o: %.tile $(TILE)/bin/tilec
	@mkdir -p $(@D)
	$(TILE)/bin/tilec build $< -o $@
