# `make` builds build/sworn. docs/contributing.md describes the other targets.
VERSION := 0.1.0

CLANG   ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
STRIP_BPF ?= llvm-strip
CFLAGS  ?= -O2 -g
ARCH    ?= $(shell uname -m | sed 's/x86_64/x86/; s/aarch64/arm64/')

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes -Wundef
COMMON   := -std=gnu11 -D_GNU_SOURCE -DSWORN_VERSION='"$(VERSION)"' -Iinclude -Iuserspace \
	    -isystem build/generated $(WARNINGS) -Wmissing-prototypes
HARDEN_x86   := -fcf-protection
HARDEN_arm64 := -mbranch-protection=standard
HARDEN   := -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE \
	    $(HARDEN_$(ARCH))
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
BPF       = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -D__TARGET_ARCH_$(ARCH) -Iinclude -Ivmlinux \
	    $(WARNINGS) -Wno-unused-parameter -Wno-shadow -fdebug-prefix-map=$(CURDIR)=.
LIBS     := -lbpf -lyaml -ljansson -lcrypto -lzstd -lz -pthread

SOURCES  := $(wildcard userspace/*/*.c)
# The parts that need no kernel, which unit tests and fuzzers link.
PORTABLE := $(wildcard $(addprefix userspace/,base/*.c policy/*.c evidence/*.c history/*.c host/*.c \
	    author/*.c git/*.c))
PORTABLE += $(wildcard userspace/claims/*.c)
UNITS    := $(wildcard tests/unit/*.c tests/unit/*/*.c)

.PHONY: all clean
.DELETE_ON_ERROR:
all: build/sworn

build/sworn: $(SOURCES:%.c=build/release/%.o)
	$(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now $(LDFLAGS) -o $@ $^ $(LIBS)

# The version and the flags are in this file.
build/release/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(COMMON) $(HARDEN) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

build/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMMON) -Itests/unit $(SANITIZE) -MD -MP -c -o $@ $<

build/unit-tests: $(PORTABLE:%.c=build/sanitized/%.o) $(UNITS:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZE) -o $@ $^ $(LIBS) -lcriterion

build/bpf/%.o: bpf/%.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF) -MD -MP -c -o $@ $<

build/sworn.bpf.o: $(patsubst %.c,build/%.o,$(wildcard bpf/*.c))
	$(BPFTOOL) gen object $@ $^
	$(STRIP_BPF) -g $@

build/generated/sworn.skel.h: build/sworn.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name sworn_bpf > $@
	echo "#define SWORN_BPF_SHA256 \"$$(sha256sum < $< | cut -c1-64)\"" >> $@

build/release/userspace/backend/load.o: build/generated/sworn.skel.h

# The presets and the table of agents are built into the binary.
$(addsuffix /userspace/policy/preset.o,build/release build/sanitized build/fuzz): \
	$(wildcard policies/*.yaml)
$(addsuffix /userspace/host/agents.o,build/release build/sanitized build/fuzz): \
	userspace/host/agents.yaml
build/release/userspace/export/database.o: userspace/export/schema.sql
build/release/userspace/export/html.o: $(wildcard userspace/export/page*.css userspace/export/page*.js)

clean:
	rm -rf build

include tools/package/package.mk
-include tests/tests.mk
-include $(shell find build -name '*.d' 2>/dev/null)
