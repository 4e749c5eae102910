package supervisor

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/smad/smad/testbench/internal/umadsock"
)

// seatVariable says, in a process's environment, where it sits. The kernel allows
// one supervisor in a process tree, so a nested one just sets this for its
// command, and the outer one serves that too.
const seatVariable = "SMAD_EXEC_SEAT"

// seatName is a node of a bench.
type seatName struct{ socket, node string }

func (n seatName) String() string { return strconv.Quote(n.socket) + n.node }

func parseSeatName(text string) (seatName, bool) {
	quoted, err := strconv.QuotedPrefix(text)
	socket, _ := strconv.Unquote(quoted)
	return seatName{socket, text[len(quoted):]}, err == nil
}

// seat is a node that some process sits on.
type seat struct {
	seatName
	sysfs *umadsock.File
	tree  tree
}

func openSeat(name seatName) (*seat, error) {
	sysfs, err := umadsock.Open(name.socket, name.node, umadsock.Sysfs, 0)
	return &seat{seatName: name, sysfs: sysfs}, err
}

func (s *seat) close() {
	s.sysfs.Close()
	s.tree.remove()
}

// environment returns ours, for a command that is to sit here.
func (s *seat) environment() (env []string) {
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, seatVariable+"=") {
			env = append(env, entry)
		}
	}
	return append(env, seatVariable+"="+s.String())
}

// seatOf returns the caller's seat. One that has lost the variable sits at home.
func (s *supervisor) seatOf(c *call) (*seat, error) {
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", c.Thread))
	_, value, _ := strings.Cut("\x00"+string(env), "\x00"+seatVariable+"=")
	value, _, _ = strings.Cut(value, "\x00")
	name, ok := parseSeatName(value)
	if !ok || name == s.home.seatName {
		return s.home, nil
	}
	if known := s.others[name]; known != nil {
		if !known.sysfs.Broken() {
			return known, nil
		}
		known.close() // its bench may have been started again
		delete(s.others, name)
	}
	other, err := openSeat(name)
	if err == nil {
		s.others[name] = other
	}
	return other, err
}
