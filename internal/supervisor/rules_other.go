//go:build !amd64 && !arm && !arm64 && !ppc64 && !ppc64le && !riscv64

package supervisor

// On this CPU the package compiles, and installFilter refuses.

const (
	preadOffsetArgument  = 3
	statfsBufferArgument = 1
)

func cpuRules() map[uint32]rule { return nil }
