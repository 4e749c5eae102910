package daemon_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
)

const smadModule = "github.com/smad/smad"

// vendor is the example, built in a module of its own, where Go refuses any
// internal package. The test plays the manager at the end of its socket.
type vendor struct {
	t        *testing.T
	dir      string
	listener net.Listener
	manager  net.Conn
}

func buildVendor(t *testing.T) *vendor {
	dir, err := os.MkdirTemp("", "acme") // a test's own folder has too long a name for sockets
	peertest.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	v := &vendor{t: t, dir: dir}
	peertest.Must(t, os.CopyFS(dir, os.DirFS("example")))

	// With smad's own requirements and sums, the build needs no network.
	goMod, err := os.ReadFile(filepath.Join(peertest.Root(), "go.mod"))
	peertest.Must(t, err)
	goSum, err := os.ReadFile(filepath.Join(peertest.Root(), "go.sum"))
	peertest.Must(t, err)
	v.write("go.sum", string(goSum))
	v.write("go.mod", strings.Replace(string(goMod), "module "+smadModule, "module acme.example/acmed", 1))
	v.run("go", "mod", "edit", "-require", smadModule+"@v0.0.0", "-replace", smadModule+"="+peertest.Root())
	v.run("go", "build", "-o", "acmed")

	v.listener, err = net.Listen("unixpacket", filepath.Join(dir, "qp0"))
	peertest.Must(t, err)
	t.Cleanup(func() { v.listener.Close() })
	return v
}

func (v *vendor) write(name, text string) {
	peertest.Must(v.t, os.WriteFile(filepath.Join(v.dir, name), []byte(text), 0o600))
}

func (v *vendor) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = v.dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOPROXY=off", "GOWORK=off")
	return cmd
}

func (v *vendor) run(args ...string) string {
	v.t.Helper()
	out, err := v.command(args...).CombinedOutput()
	if err != nil {
		v.t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (v *vendor) ctl(args ...string) string {
	v.t.Helper()
	return v.run(append([]string{"./acmed", "ctl", "--socket", "ctl.sock"}, args...)...)
}

func (v *vendor) start() *peertest.Process {
	daemon := peertest.Start(v.t, v.command("./acmed", "run", "--config", "acmed.toml"))
	daemon.WaitFor("serving")
	conn, err := v.listener.Accept()
	peertest.Must(v.t, err)
	v.t.Cleanup(func() { conn.Close() })
	peertest.Must(v.t, conn.SetDeadline(time.Now().Add(patience)))
	v.manager = conn
	return daemon
}

func (v *vendor) send(m attrs.MAD, key attrs.MKey) {
	m.SetMKey(key)
	_, err := v.manager.Write(m)
	peertest.Must(v.t, err)
}

func (v *vendor) request(m attrs.MAD, key attrs.MKey) attrs.MAD {
	v.t.Helper()
	v.send(m, key)
	reply := make(attrs.MAD, attrs.MADSize)
	for reply.Method() != attrs.MethodGetResp {
		_, err := v.manager.Read(reply)
		peertest.Must(v.t, err)
	}
	if reply.Status() != attrs.StatusOK {
		v.t.Fatal(reply)
	}
	return reply
}

func TestAVendorsModuleGetsTheWholeDaemon(t *testing.T) {
	const (
		key        = 0x1234
		hideReads  = 2 // the protection level
		partition  = "\x80\x42"
		configured = "control = 'ctl.sock'\nstate.file = 'state'\n[acme]\nports = 5\nsocket = 'qp0'\n"
	)
	v := buildVendor(t)
	v.write("acmed.toml", configured)
	peertest.WantText(t, v.run("./acmed", "version"), "acmed 1.0 (go")
	peertest.WantText(t, v.run("./acmed", "--help"), "Serve one device")
	peertest.WantText(t, v.run("./acmed", "run", "--help"), "/etc/acmed/acmed.toml")
	peertest.WantText(t, v.run("./acmed", "run", "--check", "--config", "acmed.toml"), "acmed.toml is valid")

	daemon := v.start()
	setKeys := attrs.NewSMP(attrs.MethodSet, attrs.IDPKeyTable, 0)
	copy(setKeys.Data(), partition)
	v.request(setKeys, 0)
	lock := attrs.NewSMP(attrs.MethodSet, attrs.IDPortInfo, 0)
	port := (*attrs.PortInfo)(lock.Data())
	port.SetLID(switchLID)
	port.SetMasterSMLID(managerLID)
	port.SetMKey(key)
	port.SetMKeyProtectBits(hideReads)
	v.request(lock, 0)

	v.ctl("port", "2", "disable")
	v.ctl("describe", `"big" switch`)

	daemon.Kill()
	daemon = v.start()
	v.send(getNodeInfo(), 0) // it is not answered
	reply := v.request(attrs.NewSMP(attrs.MethodGet, attrs.IDPKeyTable, 0), key)
	if reply.AttributeID() != attrs.IDPKeyTable || !strings.HasPrefix(string(reply.Data()), partition) {
		t.Errorf("after the restart came %v with %x", reply, reply.Data())
	}
	peertest.WantText(t, v.ctl("status"), "5 Down", "Down/Disabled", `"\"big\" switch"`, "M_Key set at level 2")

	v.write("acmed.toml", strings.Replace(configured, "5", "6", 1))
	daemon.Signal(syscall.SIGHUP)
	daemon.WaitFor("need a restart.*acme.ports")
	daemon.Signal(syscall.SIGTERM)
	peertest.Must(t, daemon.Wait())
}
