package peertest

import (
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var compiling sync.Mutex

// RemoteProgram returns the path of a C program that is built on hw/remote's
// library, once for each name. The arguments are the compiler's, with paths from
// the library's folder. The package needs Main.
func RemoteProgram(t testing.TB, name string, args ...string) string {
	t.Helper()
	Need(t, "cc")
	compiling.Lock()
	defer compiling.Unlock()
	path := filepath.Join(buildDir, name)
	if _, err := exec.LookPath(path); err == nil {
		return path
	}
	cmd := exec.Command("cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I.", "-o", path, "smad_remote.c")
	cmd.Args = append(cmd.Args, args...)
	cmd.Dir = filepath.Join(Root(), "hw/remote/c")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return path
}

// SwitchInC returns the path of the example switch.
func SwitchInC(t testing.TB) string {
	t.Helper()
	return RemoteProgram(t, "switch", "-O2", "switch.c", "wire.c")
}
