# `make install` takes PREFIX and DESTDIR. No installed file names either, so the tree may be moved.
# `make deb` builds three Debian packages.
PREFIX ?= /usr/local
INTO = "$(DESTDIR)$(PREFIX)"
VERSION := $(shell sed -n 's/^.define TILEC_VERSION "\(.*\)"/\1/p' tools/manual/usage.h)
PACKAGE := $(BUILD)/package
FILLED := $(addprefix $(PACKAGE)/,tilert.pc tilecConfigVersion.cmake package.json)

.PHONY: install install-runtime install-development install-compiler deb
install: install-runtime install-development install-compiler

$(FILLED): $(PACKAGE)/%: tools/package/%.in tools/manual/usage.h
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< > $@

$(PACKAGE)/help.%: $(BUILD)/bin/tilec
	@mkdir -p $(@D)
	$< help $* > $@

install-runtime: $(BUILD)/lib/libtilert.so
	install -D -m 644 -t $(INTO)/lib $^

install-development: $(BUILD)/lib/libtilert.a $(HEADERS) $(PACKAGE)/tilert.pc
	install -D -m 644 -t $(INTO)/lib $<
	install -D -m 644 -t $(INTO)/include $(HEADERS)
	install -D -m 644 -t $(INTO)/lib/pkgconfig $(PACKAGE)/tilert.pc

install-compiler: $(BUILD)/bin/tilec $(FILLED) $(addprefix $(PACKAGE)/help.,man bash textmate)
	install -D -m 755 -t $(INTO)/bin $<
	install -D -m 644 -t $(INTO)/lib/cmake/tilec tools/package/tilecConfig.cmake \
		$(PACKAGE)/tilecConfigVersion.cmake
	install -D -m 644 $(PACKAGE)/help.man $(INTO)/share/man/man1/tilec.1
	install -D -m 644 $(PACKAGE)/help.bash $(INTO)/share/bash-completion/completions/tilec
	install -D -m 644 $(PACKAGE)/help.textmate $(INTO)/share/tilec/editor/tile.tmLanguage.json
	install -m 644 -t $(INTO)/share/tilec/editor $(PACKAGE)/package.json \
		tools/package/language-configuration.json
	install -d $(INTO)/share/doc/tilec
	cp -R README.md docs dsl-examples $(INTO)/share/doc/tilec
	chmod -R u=rwX,go=rX $(INTO)/share/doc/tilec

deb: all
	MAKE='$(MAKE) BUILD=$(BUILD)' tools/package/build-debs $(VERSION) $(or $(DEBS),$(BUILD)/deb)
