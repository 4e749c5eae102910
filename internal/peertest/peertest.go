// Package peertest is the harness of smad's tests. It waits and skips for all of
// them, and runs the binary beside its peers, the stock programs from Debian.
package peertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. It is long because CI machines are busy.
const patience = 60 * time.Second

var (
	buildDir string
	build    = sync.OnceValues(func() (string, error) {
		if path := os.Getenv("SMAD_TEST_BINARY"); path != "" {
			return path, nil
		}
		path := filepath.Join(buildDir, "smad")
		cmd := exec.Command("go", "build", "-o", path, "github.com/smad/smad/cmd/smad")
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("go build: %w\n%s", err, out)
		}
		return path, nil
	})
)

// Main is the TestMain of a package that uses Smad.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "smad-build")
	if err == nil {
		err = os.Chmod(dir, 0o755) // some tests run it as another user
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	buildDir = dir
	// Debian keeps most peers here, which is not on a user's PATH.
	_ = os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	m.Run()
}

// Smad returns the path of the binary, which it builds once unless
// SMAD_TEST_BINARY names it.
func Smad(t testing.TB) string {
	t.Helper()
	path, err := build()
	Must(t, err)
	return path
}

// Skip skips a test that lacks a peer or a privilege. In CI that is a failure.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("cannot skip in CI: "+format, args...)
	}
	t.Skipf(format, args...)
}

// Need skips the test unless the programs are installed.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, "%s is not installed; make test installs it", program)
		}
	}
}

// Root returns the top of the source tree.
func Root() string { return root() }

var root = sync.OnceValue(func() string {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Errorf("go env GOMOD: %w", err))
	}
	return filepath.Dir(strings.TrimSpace(string(goMod)))
})

// Must ends a test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls until done returns true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !eventually(done) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func eventually(done func() bool) bool {
	deadline := time.Now().Add(patience)
	pause := time.Millisecond
	for !done() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
		pause = min(2*pause, 100*time.Millisecond)
	}
	return true
}

// WriteFile writes a file into a new temporary directory, and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
