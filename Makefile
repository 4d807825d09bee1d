# make            build agenttrace and its helper programs, in build/
# make install    install it, under PREFIX and DESTDIR; make uninstall removes it
# make deb        build a Debian package in build/
# make test       run the tests (installs nothing; scripts/test installs what is missing)
# make lint       run the formatter's check and the linters
# WERROR=1 turns warnings into errors, and SANITIZE=1 builds with ASan and UBSan;
# SANITIZE=thread builds with TSan.

# Or make would take the folder policy/packs for a program to build from packs.c.
MAKEFLAGS  += --no-builtin-rules

VERSION    := 0.2.0
BUILD      ?= $(if $(filter thread,$(SANITIZE)),build/tsan,$(if $(SANITIZE),build/sanitize,build))
PREFIX     ?= /usr/local
PKG_CONFIG ?= pkg-config
PACKAGES   := glib-2.0 sqlite3 libseccomp jansson libdw zlib libsodium

# Debian 12 and Ubuntu 24.04 have llhttp only as sources, in the package node-llhttp.
ifeq ($(shell $(PKG_CONFIG) --exists libllhttp && echo found),found)
LLHTTP_FLAGS := $(shell $(PKG_CONFIG) --cflags libllhttp)
LLHTTP_LIBS  := $(shell $(PKG_CONFIG) --libs libllhttp)
else
LLHTTP_FLAGS   := -I/usr/share/include/llhttp
LLHTTP_OBJECTS := $(addprefix $(BUILD)/llhttp/,api.o http.o llhttp.o)
endif
RELAY_LIBS := $(shell $(PKG_CONFIG) --libs openssl) $(LLHTTP_LIBS)

CFLAGS   ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	    -Wundef -Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
ifeq ($(SANITIZE),thread)
HARDENING := -fsanitize=thread
else ifdef SANITIZE
HARDENING := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection
endif
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Iinclude -I. \
	    $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) libgit2 openssl libmicrohttpd) $(LLHTTP_FLAGS))
COMPILE  := $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) -fPIE -pthread $(CPPFLAGS) $(CFLAGS)
LINK     := $(CC) $(HARDENING) -pie -pthread -Wl,-z,relro,-z,now,--as-needed $(CFLAGS) $(LDFLAGS)
LIBS     := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lresolv

SOURCES := $(sort $(shell find cli tracer forensics learner policy schema common -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(LLHTTP_OBJECTS)

HELPERS := $(addprefix $(BUILD)/agenttrace-,monitor recorder relay history compare web)
MAINS   := $(BUILD)/cli/% %/main.o
LIBRARY := $(BUILD)/libagenttrace.a

all: $(BUILD)/agenttrace $(HELPERS)

$(BUILD)/agenttrace: $(filter $(BUILD)/cli/%,$(OBJECTS)) $(LIBRARY)
	$(LINK) -o $@ $^ $(LIBS)

# A program gets only the objects that it uses. The monitor fails to link if one needs another library.
$(BUILD)/agenttrace-monitor: LIBS := $(shell $(PKG_CONFIG) --libs glib-2.0 libseccomp libsodium)
$(BUILD)/agenttrace-relay: LIBS += $(RELAY_LIBS)
$(BUILD)/agenttrace-history $(BUILD)/agenttrace-compare: LIBS += $(shell $(PKG_CONFIG) --libs libgit2)
$(BUILD)/agenttrace-web: LIBS += $(shell $(PKG_CONFIG) --libs libmicrohttpd)
$(filter %-compare %-web,$(HELPERS)): $(BUILD)/agenttrace-%: $(BUILD)/forensics/%/main.o
$(filter-out %-compare %-web,$(HELPERS)): $(BUILD)/agenttrace-%: $(BUILD)/tracer/%/main.o
$(HELPERS): $(BUILD)/agenttrace-%: $(LIBRARY)
	$(LINK) -o $@ $(filter %.o,$^) $(LIBRARY) $(LIBS) -Wl,-Map,$(BUILD)/$*.map

# Thin, so that its members keep their directories' names.
$(LIBRARY): $(filter-out $(MAINS),$(OBJECTS))
	rm -f $@ && $(AR) qcsTP $@ $^

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/llhttp/%.o: /usr/share/llhttp/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -w -c -o $@ $<

# Files that EMBED() takes in, which the compiler's own dependency lists miss.
$(BUILD)/schema/record/writer.o: schema/record/schema.sql
$(BUILD)/forensics/report/html.o: forensics/report/page/page.css $(BUILD)/page.js
$(BUILD)/policy/packs.o: $(BUILD)/packs.txt
$(BUILD)/policy/packs.o $(BUILD)/forensics/report/html.o: COMPILE += -Wa,-I$(BUILD)

$(BUILD)/packs.txt: policy/packs $(sort $(wildcard policy/packs/*.pack))
	@mkdir -p $(@D)
	@for pack in $(filter %.pack,$^); do printf '\n==> %s\n' "$$(basename $$pack .pack)" && cat $$pack; done >$@

# The page's scripts share one scope, and main.js starts them.
$(BUILD)/page.js: $(addprefix forensics/report/page/,dom.js decode.js timeline.js events.js steps.js sections.js live.js main.js)
	@mkdir -p $(@D)
	@cat $^ >$@

$(BUILD)/man/%: docs/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@.new && mv $@.new $@

# Each is SOURCE:DESTINATION, below PREFIX.
INSTALLED := $(BUILD)/man/agenttrace.1:share/man/man1/agenttrace.1 \
	$(BUILD)/man/agenttrace-profile.5:share/man/man5/agenttrace-profile.5 \
	completions/agenttrace.bash:share/bash-completion/completions/agenttrace \
	completions/_agenttrace:share/zsh/site-functions/_agenttrace \
	completions/agenttrace.fish:share/fish/vendor_completions.d/agenttrace.fish \
	$(foreach file,README.md CHANGELOG.md LICENSE $(wildcard docs/*.md docs/*.png),$(file):share/doc/agenttrace/$(file))

install: all $(BUILD)/man/agenttrace.1 $(BUILD)/man/agenttrace-profile.5
	install -D $(BUILD)/agenttrace "$(DESTDIR)$(PREFIX)/bin/agenttrace"
	install -Dt "$(DESTDIR)$(PREFIX)/libexec/agenttrace" $(HELPERS)
	@for pair in $(INSTALLED); do install -Dm 644 "$${pair%:*}" "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit; done

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/agenttrace"
	rm -rf "$(DESTDIR)$(PREFIX)/libexec/agenttrace" "$(DESTDIR)$(PREFIX)/share/doc/agenttrace"
	@for pair in $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done

deb:
	rm -rf $(BUILD)/package
	$(MAKE) install DESTDIR="$(abspath $(BUILD))/package/root" PREFIX=/usr
	scripts/make-deb $(BUILD) $(VERSION)

clean:
	rm -rf build

include tests/tests.mk tests/bench/bench.mk
-include $(OBJECTS:.o=.d)

.PHONY: all install uninstall deb clean
