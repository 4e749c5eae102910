export CGO_ENABLED := 0
GO ?= go

# The stock programs that judge smad, and what the tests need to run them.
PEERS := opensm ibsim-utils infiniband-diags ibutils tshark \
	opa-fm opa-basic-tools opa-fastfabric ibverbs-providers \
	gcc libc6-dev libibumad-dev qemu-user

.PHONY: build demo test peers lint bench

build:
	$(GO) build -o bin/smad ./cmd/smad

demo: build
	bin/smad demo

peers:
	.ci/install $(PEERS)

# Most tests wait for other programs, so more of them run at once than there are cores.
test: peers
	CGO_ENABLED=1 $(GO) test -race -parallel 6 ./...

lint:
	.ci/lint

bench: peers
	$(GO) test -p 1 -run '^$$' -bench . -timeout 30m ./...
