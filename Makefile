export CGO_ENABLED := 0
GO ?= go
PREFIX ?= /usr/local
BINARY ?= bin/smad
ARCHES := amd64 arm64 arm ppc64 riscv64
# The last tag or, before the first, a version that sorts below any.
VERSION ?= $(shell git describe --tags --match 'v*' 2>/dev/null | sed 's/^v//' | grep . || \
	git log -1 --date=format:%Y%m%d.%H%M%S --format=0.0~git%cd.%h 2>/dev/null || echo 0.0)
BUILD = $(GO) build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
# Every byte of smad-embedded counts as resident, so its functions are not padded.
BUILD_SMALL = $(GO) build -trimpath -ldflags '-s -w -funcalign=4 -X main.version=$(VERSION)'

# The stock programs that judge smad, and what the tests need to run them.
PEERS := opensm ibsim-utils infiniband-diags ibutils tshark \
	opa-fm opa-basic-tools opa-fastfabric ibverbs-providers \
	prometheus-node-exporter gcc libc6-dev libibumad-dev qemu-user \
	qemu-system-x86 busybox-static cpio ibverbs-utils chromium

.PHONY: build bin/smad embedded bin/smad-embedded demo peers test test-cross lint bench dist install

build: bin/smad

bin/smad:
	$(BUILD) -o $@ ./cmd/smad

# Only "run" and "ctl", with the register and remote back ends.
embedded: bin/smad-embedded

bin/smad-embedded:
	$(BUILD_SMALL) -o $@ ./cmd/smad/embedded

demo: build
	bin/smad demo

peers:
	.ci/install $(PEERS)

# Most tests wait for other programs, so more of them run at once than there are cores.
test: peers
	CGO_ENABLED=1 $(GO) test -race -parallel 6 ./...

# The core packages on a big-endian CPU and on a 32-bit one.
CORE := ./attrs/... ./mkey ./traps ./hw/mem ./hw/regs/... ./hw/internal/state ./agent ./testbench
test-cross: peers
	GOARCH=ppc64 $(GO) test -short -exec qemu-ppc64 $(CORE)
	GOARCH=arm $(GO) test -short -exec qemu-arm $(CORE)

# Parts of "test". The first needs root; the second boots a kernel under qemu.
test-softswitch: peers
	$(GO) test -count 1 -v -parallel 6 ./hw/softswitch ./hw/uplink
	$(GO) test -count 1 -v -parallel 6 -run 'SoftSwitch|Uplink' ./cmd/smad/internal/e2e/linux

test-kernel test-rxe: peers
	$(GO) test -count 1 -v -run '^TestKernel$$' ./cmd/smad/internal/e2e/linux

lint:
	.ci/install clang-14 llvm-14 gcc linux-libc-dev
	.ci/lint
	.ci/api
	.ci/web
	.ci/ebpf-drift

bench: peers build
	@wc -c bin/smad && test $$(wc -c <bin/smad) -le 16000000
	$(GO) test -p 1 -run '^$$' -bench . -timeout 2h ./...

dist:
	for arch in $(ARCHES); do \
		GOOS=linux GOARCH=$$arch $(BUILD) -o dist/smad-linux-$$arch ./cmd/smad || exit; \
		GOOS=linux GOARCH=$$arch $(BUILD_SMALL) -o dist/smad-embedded-linux-$$arch ./cmd/smad/embedded || exit; \
	done
	cmd/smad/packaging/build-deb '$(VERSION)' $$($(GO) env GOARCH)

SHARE = $(DESTDIR)$(PREFIX)/share
GENERATE = GOARCH= $(GO) run -trimpath -tags man -ldflags '-X main.version=$(VERSION)' ./cmd/smad
install: $(BINARY)
	install -D -m 755 $(BINARY) $(DESTDIR)$(PREFIX)/bin/smad
	install -d $(DESTDIR)$(PREFIX)/lib/systemd/system $(DESTDIR)/etc/smad $(SHARE)/man/man1 $(SHARE)/doc/smad/docs \
		$(SHARE)/bash-completion/completions $(SHARE)/zsh/vendor-completions $(SHARE)/fish/vendor_completions.d
	sed 's|/usr/bin/smad|$(PREFIX)/bin/smad|' cmd/smad/packaging/smad.service >$(DESTDIR)$(PREFIX)/lib/systemd/system/smad.service
	test -e $(DESTDIR)/etc/smad/smad.toml || install -m 644 cmd/smad/packaging/smad.toml $(DESTDIR)/etc/smad
	install -m 644 README.md $(SHARE)/doc/smad
	cp -r --no-preserve=mode docs/. $(SHARE)/doc/smad/docs
	$(GENERATE) man $(SHARE)/man/man1
	$(GENERATE) completion bash >$(SHARE)/bash-completion/completions/smad
	$(GENERATE) completion zsh >$(SHARE)/zsh/vendor-completions/_smad
	$(GENERATE) completion fish >$(SHARE)/fish/vendor_completions.d/smad.fish
