//go:build !amd64 && !arm && !ppc64 && !ppc64le

package supervisor

func oldRules() map[uint32]rule { return nil }
