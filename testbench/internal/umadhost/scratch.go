package umadhost

import (
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// removeAtEOF is a shell script that removes the folder $1 when its input ends.
// A manager that is being stopped may make a file there at the first try.
const removeAtEOF = `read -r line; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }`

// scratch is a temporary folder that does not outlast this process, even if that
// is killed. The zero value has made none yet.
type scratch struct {
	path     string
	remover  *exec.Cmd
	lifeline io.Closer // the remover's input, which no other process holds
}

// newFolder returns the path of a new folder inside.
func (s *scratch) newFolder() (string, error) {
	if s.path == "" {
		if err := s.create(); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(s.path, "node-")
}

// create starts the remover first, so that the folder is never without one.
func (s *scratch) create() error {
	path, err := filepath.Abs(filepath.Join(os.TempDir(), "smad-"+rand.Text()))
	if err != nil {
		return err
	}
	s.startRemover(path)
	if err := os.Mkdir(path, 0o700); err != nil {
		s.close()
		return err
	}
	s.path = path
	return nil
}

// startRemover may fail, as in a container without a shell. Then only close removes the folder.
func (s *scratch) startRemover(path string) {
	remover := exec.Command("/bin/sh", "-c", removeAtEOF, "sh", path)
	remover.Dir = "/"
	remover.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a signal to our group must miss it
	lifeline, err := remover.StdinPipe()
	if err != nil || remover.Start() != nil {
		return
	}
	s.remover = remover
	s.lifeline = lifeline
}

func (s *scratch) close() {
	_ = os.RemoveAll(s.path) // the remover tries again
	if s.remover != nil {
		_ = s.lifeline.Close()
		_ = s.remover.Wait() // nothing more can be done about what it has left
	}
	*s = scratch{}
}
