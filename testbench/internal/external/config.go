package external

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

const config = `# For the node %q. The bench writes this file each time it starts.
control = %q
gid-traps = %t

[state]
file = "state"

[regs]
window = %q
interrupt = %q
timeout = "2s" # the chip is a process, and may have to wait for a CPU
`

// maxSocketPath is the most that the address of a Unix socket holds.
const maxSocketPath = 107

// writeConfigs writes what `smad run` needs to serve the node: through the
// mailbox, and for an adapter through umad.
func writeConfigs(dir string, n *fabric.Node, ownMap, gidTraps bool) error {
	control := "ctl.sock"
	path, err := filepath.Abs(filepath.Join(dir, control))
	if err != nil || len(path) > maxSocketPath {
		control = ""
	}
	text := fmt.Sprintf(config, n.ID, control, gidTraps, windowFile, interruptFile)
	if ownMap {
		text += fmt.Sprintf("map = %q\n", mapFile)
	}
	if n.Info.Type != attrs.Switch {
		if err := write(filepath.Join(dir, "smad-umad.toml"), text+"\n[umad]\n"); err != nil {
			return err
		}
	}
	return write(filepath.Join(dir, "smad.toml"), text)
}

// write makes the file appear whole, since scripts wait for it.
func write(path, text string) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".config")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
