#!/bin/sh
# Compiles one tc program for both byte orders, for `go generate`.
exec go run github.com/cilium/ebpf/cmd/bpf2go -output-stem "${1%.c}" -tags linux bpf "$1" -- -Wall -Werror -I"/usr/include/$(cc -print-multiarch)"
