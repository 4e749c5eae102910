package sock_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/sock"
)

func TestListenReplacesOnlyAnAbandonedSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ctl")
	first, err := sock.Listen(path)
	peertest.Must(t, err)
	if _, err := sock.Listen(path); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second listener got %v", err)
	}

	first.SetUnlinkOnClose(false) // as after kill -9
	peertest.Must(t, first.Close())
	second, err := sock.Listen(path)
	peertest.Must(t, err)
	defer second.Close()
	info, err := os.Stat(path)
	peertest.Must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the socket has mode %v", info.Mode())
	}
}

func TestListenLeavesAPlainFileAlone(t *testing.T) {
	path := peertest.WriteFile(t, "notes", "mine")
	_, err := sock.Listen(path)
	peertest.WantText(t, fmt.Sprint(err), "a file that is no socket")
	if text, _ := os.ReadFile(path); string(text) != "mine" {
		t.Errorf("the file now holds %q", text)
	}
}

func TestListenSaysThatAPathIsTooLong(t *testing.T) {
	_, err := sock.Listen("/" + strings.Repeat("x", 107))
	peertest.WantText(t, fmt.Sprint(err), "it has 108 bytes, and 107 fit")
}

func TestAcceptAllOutlastsAFullTable(t *testing.T) {
	results := []error{syscall.EMFILE, nil, syscall.ENFILE, nil, net.ErrClosed}
	accept := func() (net.Conn, error) {
		err := results[0]
		results = results[1:]
		return nil, err
	}
	welcomed := 0
	sock.AcceptAll(accept, func(net.Conn) { welcomed++ })
	if welcomed != 2 {
		t.Errorf("welcomed %d of 2 clients", welcomed)
	}
}
