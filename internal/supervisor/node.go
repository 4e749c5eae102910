package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/hostfiles"
	"github.com/smad/smad/internal/umadsock"
)

// nodeVariable names, in a process's environment, the node that it runs on. The
// kernel allows one listener in a process tree, so a nested supervisor just has
// this set for its command, and the outer one serves that too.
const nodeVariable = "SMAD_EXEC_NODE"

const nodeFormat = "%q %q %q"

// environmentFor returns ours, for a command that is to run on a node.
func environmentFor(t umadsock.Target) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, nodeVariable+"=") })
	return append(env, nodeVariable+"="+fmt.Sprintf(nodeFormat, t.Bench, t.Control, t.Node))
}

// maxNodes is how many connections are kept for nodes that have no open device.
const maxNodes = 256

// node is a node that some process runs on.
type node struct {
	id     uint32 // never used again
	name   string // as in nodeVariable
	target umadsock.Target
	conn   *umadsock.Conn
	files  *hostfiles.Tree
}

func (s *server) connect(name string) (*node, error) {
	n := &node{name: name}
	if _, err := fmt.Sscanf(name, nodeFormat, &n.target.Bench, &n.target.Control, &n.target.Node); err != nil {
		return nil, fmt.Errorf("%s is not as smad exec sets it: %w", nodeVariable, unix.ENODEV)
	}
	s.makeRoom()
	var err error
	n.conn, err = umadsock.Dial(n.target, umadsock.Waiting{Stalled: s.serveWithout, Dependent: s.mayBeUnderFilter(n.target)})
	if err != nil {
		return nil, err
	}
	s.lastNodeID++
	n.id = s.lastNodeID
	n.files = hostfiles.New(n.conn)
	s.nodes = append(s.nodes, n)
	return n, nil
}

// mayBeUnderFilter reports whether the command may have started a target's server.
// Only the first server is known to be older than the filter.
func (s *server) mayBeUnderFilter(t umadsock.Target) bool {
	if s.home == nil {
		return false
	}
	return t.Bench != s.home.target.Bench || t.Control != s.home.target.Control
}

// makeRoom drops the oldest idle node, if there are too many.
func (s *server) makeRoom() {
	if len(s.nodes) < maxNodes {
		return
	}
	for _, n := range s.nodes {
		if n != s.home && len(s.devicesOf(n)) == 0 {
			s.disconnect(n)
			return
		}
	}
}

func (s *server) devicesOf(n *node) []*device {
	var devices []*device
	for _, d := range s.devices {
		if d.node == n {
			devices = append(devices, d)
		}
	}
	return devices
}

func (s *server) disconnect(n *node) {
	n.conn.Close()
	s.nodes = slices.DeleteFunc(s.nodes, func(other *node) bool { return other == n })
}

func (s *server) disconnectAll() {
	for len(s.nodes) > 0 {
		s.disconnect(s.nodes[0])
	}
}

// lose acts on a connection whose server has gone.
func (s *server) lose(n *node) {
	n.conn.Break()
	s.disconnect(n)
	for _, d := range s.devicesOf(n) {
		d.wakePollers()
	}
	if n == s.home {
		s.fail(fmt.Errorf("the %s has stopped, so the command was ended", n.target.Server()))
	}
}

// nodeByID returns nil for a node that has been dropped.
func (s *server) nodeByID(id uint32) *node {
	if id == s.home.id {
		return s.home
	}
	for _, n := range s.nodes {
		if n.id == id {
			return n
		}
	}
	return nil
}

// noteSeccomp sees a nested supervisor try for a filter of its own, which it does
// before it starts its command. Until then no caller's environment need be read.
func (c *call) noteSeccomp() (int, error) {
	c.anyNested = true
	return 0, errNotOurs
}

// node returns the caller's node. One that has lost the variable runs on the first.
func (c *call) node() (*node, error) {
	if c.stalled {
		return nil, errBlocks
	}
	if !c.anyNested {
		return c.home, nil
	}
	env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", c.Thread))
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
		return nil, err // rather than show it another node
	}
	_, name, _ := strings.Cut("\x00"+string(env), "\x00"+nodeVariable+"=")
	name, _, _ = strings.Cut(name, "\x00")
	if name == "" || name == c.home.name {
		return c.home, nil
	}
	for _, n := range c.nodes {
		if n.name == name {
			return n, nil
		}
	}
	return c.connect(name)
}
