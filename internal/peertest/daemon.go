package peertest

import "path/filepath"

// Daemon starts "smad run" on the mailbox of a node that the simulator was told
// to put in dir, relative to Dir, and waits until it serves.
func (s *Sim) Daemon(dir string) *Process {
	s.T.Helper()
	p := Start(s.T, s.Command(Smad(s.T), "run", "--config", filepath.Join(dir, "smad.toml")))
	p.WaitFor("serving")
	return p
}
