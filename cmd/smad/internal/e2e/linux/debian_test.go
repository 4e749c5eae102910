package linux_test

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// modules are Debian's, in the order of loading. rxe needs CRC-32 without depending on it.
var modules = []string{
	"crc32_generic", "udp_tunnel", "ip6_udp_tunnel", "ib_core", "ib_uverbs", "ib_umad", "rdma_rxe",
	"veth", "tun", "sch_ingress", "cls_bpf", "uio", "uio_pci_generic",
}

// ipoibModules are loaded by the test that needs them, since they change what a port shows.
var ipoibModules = []string{"ib_cm", "ib_ipoib"}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &complaints)
	}
	return string(out)
}

func inDir(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	return cmd
}

func onlyMatch(t *testing.T, pattern string) string {
	t.Helper()
	matches, err := filepath.Glob(pattern)
	if len(matches) != 1 {
		t.Fatalf("%s matches %q, %v", pattern, matches, err)
	}
	return matches[0]
}

// debianKernel is a folder with the kernel that Debian now ships: vmlinuz, the
// modules in modules/, and what builds another module under usr/.
type debianKernel string

// fetchKernel downloads the packages once, and installs nothing.
func fetchKernel(t *testing.T) debianKernel {
	image := dependency(t, "linux-image-amd64", `linux-image-\d\S*`)
	contents := crc32.ChecksumIEEE(fmt.Append(nil, modules, ipoibModules))
	dir := filepath.Join(peertest.Root(), ".cache", fmt.Sprintf("%s-%08x", image, contents))
	if _, err := os.Stat(dir); err == nil {
		return debianKernel(dir)
	}
	headers := strings.Replace(image, "image", "headers", 1)
	common := dependency(t, headers, `linux-headers-\S*-common`)
	kbuild := dependency(t, headers, `linux-kbuild-\S*`)

	part := dir + ".part"
	peertest.Must(t, os.RemoveAll(part))
	peertest.Must(t, os.MkdirAll(part+"/modules", 0o755))
	for _, name := range []string{headers, common, kbuild} {
		output(t, exec.Command("dpkg-deb", "--extract", download(t, name), part))
	}
	extractImage(t, download(t, image), part)
	peertest.Must(t, os.Rename(part, dir))
	return debianKernel(dir)
}

// dependency returns the name of a package that another depends on.
func dependency(t *testing.T, of, pattern string) string {
	depends, _ := exec.Command("apt-cache", "depends", of).Output() // it fails if there is no such package
	match := regexp.MustCompile(`Depends: (` + pattern + `)`).FindSubmatch(depends)
	if match == nil {
		peertest.Skip(t, "apt's package lists have no %s; on Debian, run apt-get update", of)
	}
	return string(match[1])
}

func download(t *testing.T, name string) string {
	dir := t.TempDir()
	if out, err := inDir(dir, "apt-get", "download", name).CombinedOutput(); err != nil {
		peertest.Skip(t, "cannot download %s; run apt-get update: %v\n%s", name, err, out)
	}
	return onlyMatch(t, dir+"/*.deb")
}

// extractImage takes just the kernel and our modules out of a package of 400 MB.
func extractImage(t *testing.T, deb, dir string) {
	const script = `deb=$1; shift; dpkg-deb --fsys-tarfile "$deb" | tar --extract --wildcards --transform 's,.*/,,' "$@"`
	args := []string{"sh", "-c", script, "sh", deb, "*/vmlinuz-*"}
	for _, module := range append(modules, ipoibModules...) {
		args = append(args, "*/"+module+".ko*")
	}
	output(t, inDir(dir+"/modules", args...))
	peertest.Must(t, os.Rename(onlyMatch(t, dir+"/modules/vmlinuz-*"), dir+"/vmlinuz"))
}

// buildDriver builds hw/kernel, and returns the module's path.
func (k debianKernel) buildDriver(t *testing.T) string {
	dir := t.TempDir()
	for _, pattern := range []string{"Kbuild", "*.c", "*.h"} {
		sources, _ := filepath.Glob(filepath.Join(peertest.Root(), "hw/kernel", pattern))
		for _, source := range sources {
			peertest.Must(t, os.Symlink(source, filepath.Join(dir, filepath.Base(source))))
		}
	}
	// Debian's own Makefile includes the common one by its installed path.
	headers := onlyMatch(t, string(k)+"/usr/src/linux-headers-*-amd64")
	makefile := onlyMatch(t, string(k)+"/usr/src/linux-headers-*-common/Makefile")
	output(t, exec.Command("make", "-s", "-j2", "-C", headers, "-f", makefile, "M="+dir, "modules"))
	return dir + "/smad_ib.ko"
}
