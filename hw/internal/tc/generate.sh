#!/bin/sh
# Compiles one tc program for both byte orders, for `go generate`. Further
# arguments go to bpf2go. The objects do not depend on the folder they are built in.
set -eu
source=$1
shift
exec go run github.com/cilium/ebpf/cmd/bpf2go -cc clang-14 -strip llvm-strip-14 -output-stem "${source%.c}" -tags linux "$@" \
	bpf "$source" -- -Wall -Wextra -Werror -I"/usr/include/$(cc -print-multiarch)"
