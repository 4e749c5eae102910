package linux_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// guestPrograms are copied from this machine, and so are the files that they
// load without being linked to them.
var (
	guestPrograms = []string{
		"busybox", "opensm", "ibsim-run",
		"ibnetdiscover", "ibstat", "perfquery", "saquery", "sminfo", "smpquery",
		"ibv_devinfo", "ibv_rc_pingpong", "ibv_ud_pingpong",
	}
	guestFiles = []string{
		"/etc/libibverbs.d/rxe.driver",
		"/usr/lib/*/libibverbs/librxe-*.so",
		"/usr/lib/*/umad2sim/libumad2sim.so",
		"/usr/lib/*/libgcc_s.so.1",
	}
)

// guest is the root file system of a virtual machine, as a tree of links.
type guest struct {
	*testing.T
	root   string
	kernel debianKernel
}

func newGuest(t *testing.T) *guest {
	if runtime.GOARCH != "amd64" {
		peertest.Skip(t, "the guest runs this machine's programs, so it must be amd64")
	}
	peertest.Need(t, "qemu-system-x86_64", "cpio", "apt-get", "ldd", "make", "gcc")
	peertest.Need(t, guestPrograms...)
	g := &guest{T: t, root: t.TempDir(), kernel: fetchKernel(t)}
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
	g.link("/modules", string(g.kernel)+"/modules")
	g.link("/smad_ib.ko", g.kernel.buildDriver(t))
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

// initScript ends the kernel's messages, which until then show that it is alive.
const initScript = `#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /proc /sys /dev /tmp /run
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
for module in %s; do insmod /modules/$module.ko*; done
insmod /smad_ib.ko
dmesg -n 1
echo "guest: booted"
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
ip link set lo up
%s
poweroff -f
`

// boot runs a shell script in the guest, which has no network to the outside.
func (g *guest) boot(script string, qemuFlags ...string) *peertest.Process {
	init := fmt.Sprintf(initScript, strings.Join(modules, " "), script)
	peertest.Must(g, os.WriteFile(g.root+"/init", []byte(init), 0o755))
	initrd := filepath.Join(g.TempDir(), "initrd")
	pack := inDir(g.root, "cpio", "--create", "--format=newc", "--dereference", "--file", initrd)
	pack.Stdin = strings.NewReader(output(g.T, inDir(g.root, "find", "-L", ".")))
	output(g.T, pack)
	flags := []string{
		"-accel", "tcg",
		"-smp", cmp.Or(os.Getenv("SMAD_GUEST_CPUS"), "1"),
		"-m", "1024",
		"-nic", "none",
		"-display", "none",
		"-monitor", "none",
		"-serial", "stdio",
		"-no-reboot",
		"-kernel", string(g.kernel) + "/vmlinuz",
		"-initrd", initrd,
		"-append", "console=ttyS0 panic=-1 mitigations=off",
	}
	return peertest.Start(g, exec.Command("qemu-system-x86_64", append(flags, qemuFlags...)...))
}
