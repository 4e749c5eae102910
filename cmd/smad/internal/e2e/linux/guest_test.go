package linux_test

import (
	"archive/tar"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// modules are loaded in this order. rxe needs CRC-32 without depending on it.
var modules = []string{
	"crc32_generic", "udp_tunnel", "ip6_udp_tunnel", "ib_core", "ib_uverbs", "ib_umad", "rdma_rxe",
	"veth", "tun", "sch_ingress", "cls_bpf", "uio", "uio_pci_generic",
}

// guestPrograms are copied from this machine, and so are the files that they
// load without being linked to them.
var (
	guestPrograms = []string{"busybox", "opensm", "smpquery", "ibsim-run", "ibv_devinfo", "ibv_rc_pingpong", "ibv_ud_pingpong"}
	guestFiles    = []string{
		"/etc/libibverbs.d/rxe.driver", "/usr/lib/*/libibverbs/librxe-*.so", "/usr/lib/*/umad2sim/libumad2sim.so", "/usr/lib/*/libgcc_s.so.1",
	}
)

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

// kernel returns a directory with vmlinuz and the modules of the kernel that
// Debian now ships. It downloads the package once, and installs nothing.
func kernel(t *testing.T) string {
	depends, _ := exec.Command("apt-cache", "depends", "linux-image-amd64").Output() // it fails if there is none
	name := regexp.MustCompile(`linux-image-\d\S*`).Find(depends)
	if name == nil {
		peertest.Skip(t, "apt's package lists have no linux-image-amd64; on Debian, run apt-get update")
	}
	dir := filepath.Join(peertest.Root(), ".cache", fmt.Sprintf("%s-%08x", name, crc32.ChecksumIEEE(fmt.Append(nil, modules))))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	download := t.TempDir()
	if out, err := inDir(download, "apt-get", "download", string(name)).CombinedOutput(); err != nil {
		peertest.Skip(t, "cannot download %s; run apt-get update: %v\n%s", name, err, out)
	}
	debs, _ := filepath.Glob(download + "/*.deb")
	peertest.Must(t, os.MkdirAll(dir+".part", 0o755))
	unpack := exec.Command("dpkg-deb", append([]string{"--fsys-tarfile"}, debs...)...)
	archive, err := unpack.StdoutPipe()
	peertest.Must(t, err)
	peertest.Must(t, unpack.Start())
	extractKernel(t, archive, dir+".part")
	peertest.Must(t, unpack.Wait())
	peertest.Must(t, os.Rename(dir+".part", dir))
	return dir
}

func extractKernel(t *testing.T, archive io.Reader, dir string) {
	for files := tar.NewReader(archive); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, archive)
			peertest.Must(t, err)
			return
		}
		peertest.Must(t, err)
		name := filepath.Base(header.Name)
		if module, _, ok := strings.Cut(name, ".ko"); strings.HasPrefix(name, "vmlinuz") {
			name = "vmlinuz"
		} else if !ok || !slices.Contains(modules, module) {
			continue
		}
		data, err := io.ReadAll(files)
		peertest.Must(t, err)
		peertest.Must(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
}

// guest is the root file system of a virtual machine, as a tree of links.
type guest struct {
	*testing.T
	root, kernel string
}

func newGuest(t *testing.T) *guest {
	if runtime.GOARCH != "amd64" {
		peertest.Skip(t, "the guest runs this machine's programs, so it must be amd64")
	}
	peertest.Need(t, append([]string{"qemu-system-x86_64", "cpio", "apt-get", "ldd"}, guestPrograms...)...)
	g := &guest{T: t, root: t.TempDir(), kernel: kernel(t)}
	for _, program := range guestPrograms {
		path, _ := exec.LookPath(program)
		g.add("/bin/"+program, path)
	}
	for _, pattern := range guestFiles {
		paths, _ := filepath.Glob(pattern)
		if paths == nil {
			peertest.Skip(t, "there is no %s; make test installs it", pattern)
		}
		g.add(paths[0], paths[0])
	}
	g.add("/bin/smad", peertest.Smad(t))
	g.add("/kernel", g.kernel)
	return g
}

var library = regexp.MustCompile(`(/\S+) \(0x`)

// add puts a file in the guest, with the libraries that it needs.
func (g *guest) add(name, from string) {
	libraries, _ := exec.Command("ldd", from).Output() // it fails if there are none
	g.link(name, from)
	for _, match := range library.FindAllStringSubmatch(string(libraries), -1) {
		g.link(match[1], match[1])
	}
}

func (g *guest) link(name, from string) {
	peertest.Must(g, os.MkdirAll(filepath.Dir(g.root+name), 0o755))
	if err := os.Symlink(from, g.root+name); !os.IsExist(err) {
		peertest.Must(g, err)
	}
}

// addTests puts a package's tests in the guest, as a program.
func (g *guest) addTests(name, pkg string) {
	build := inDir(peertest.Root(), "go", "test", "-c", "-vet=off", "-ldflags=-s", "-o", g.root+"/bin/"+name, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output(g.T, build)
}

const initScript = `#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /proc /sys /dev /tmp /run
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
for module in %s; do insmod /kernel/$module.ko*; done
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
ip link set lo up
%s
poweroff -f
`

// boot runs a shell script in the guest, which has no network to the outside.
func (g *guest) boot(script string, qemuFlags ...string) *peertest.Process {
	peertest.Must(g, os.WriteFile(g.root+"/init", fmt.Appendf(nil, initScript, strings.Join(modules, " "), script), 0o755))
	initrd := filepath.Join(g.TempDir(), "initrd")
	pack := inDir(g.root, "cpio", "--create", "--format=newc", "--dereference", "--file", initrd)
	pack.Stdin = strings.NewReader(output(g.T, inDir(g.root, "find", "-L", ".", "!", "-name", "vmlinuz")))
	output(g.T, pack)
	return peertest.Start(g, exec.Command("qemu-system-x86_64", append([]string{
		"-accel", "tcg", "-m", "768", "-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot",
		"-kernel", g.kernel + "/vmlinuz", "-initrd", initrd, "-append", "console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off",
	}, qemuFlags...)...))
}
