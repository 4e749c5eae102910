package saved

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/smad/smad/attrs"
)

// Limits, far above any subnet: one has at most 49,151 LIDs.
const (
	maxNodes = 1 << 17
	maxPorts = 1 << 20
	maxLine  = 1 << 20
	maxBytes = 1 << 31
	// maxTableBytes bounds the whole size of every table that a file names. A
	// short line can name many, and loading has to look at each.
	maxTableBytes = 1 << 32
	tableOverhead = 64
	// headSize is how far into a file its first line may be, below a title.
	headSize = 4096
)

// Detect reports whether r holds a saved fabric, without consuming any of it.
func Detect(r *bufio.Reader) bool {
	head, _ := r.Peek(headSize) // whoever reads on meets the error
	lines := newScanner(bytes.NewReader(head))
	for lines.Scan() {
		if isFirstLine(lines.Text()) {
			return true
		}
	}
	return false
}

func newScanner(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	return lines
}

func isFirstLine(line string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(line)), magic+" ")
}

// Read reads and checks a saved fabric. An error gives name, line and cause.
func Read(name string, r io.Reader) (*Fabric, error) {
	d := decoder{byID: map[string]*Node{}, cabled: map[End]bool{}}
	lines := newScanner(r)
	number := 1
	for ; lines.Scan(); number++ {
		if err := d.line(lines.Bytes()); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	err := lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		err = fmt.Errorf("the line is longer than %d bytes", maxLine)
	case err != nil:
	case !d.started:
		err = errNotSaved
	case !d.ended:
		err = errors.New(`the file is cut short: its "end" line is missing`)
	default:
		return &d.fabric, nil
	}
	return nil, fmt.Errorf("%s:%d: %w", name, number, err)
}

var errNotSaved = fmt.Errorf("this is no saved fabric: it does not start with %q", magic)

type decoder struct {
	fabric Fabric
	byID   map[string]*Node
	cabled map[End]bool
	node   *Node // the last one
	port   *Port // the last of that node
	words  []word

	started, ended bool
	checksum       uint32
	bytes          int64
	tableBytes     int64
	ports          int
}

func (d *decoder) line(raw []byte) error {
	d.bytes += int64(len(raw)) + 1
	if d.bytes > maxBytes {
		return fmt.Errorf("the file is larger than %d MiB", maxBytes>>20)
	}
	raw = bytes.TrimSpace(raw)
	line := string(raw)
	if !d.started && !isFirstLine(line) {
		if d.bytes > headSize {
			return errNotSaved
		}
		return nil
	}
	if !d.started && strings.Contains(line, "\r") {
		return errors.New("the lines end in CR alone: want LF or CRLF")
	}
	if line == "" || line[0] == '#' {
		return nil
	}
	if d.ended {
		return errors.New(`there is more after the "end" line`)
	}
	words, err := splitWords(d.words[:0], line)
	if err != nil {
		return err
	}
	d.words = words
	if err := d.statement(words[0], words[1:]); err != nil {
		return err
	}
	d.checksum = crc32.Update(d.checksum, crc32.IEEETable, raw)
	return nil
}

func (d *decoder) statement(first word, args []word) error {
	switch {
	case !d.started:
		return d.readVersion(args)
	case first.is("node"):
		return d.readNode(args)
	case d.node == nil:
		return fmt.Errorf("%w: want a node", first.unexpected())
	case first.is("port"):
		return d.readPort(args)
	case first.is("counters"):
		return d.readCounters(args)
	case first.is("table"):
		return d.readTable(args)
	case first.is("cable"):
		return d.readCable(args)
	case first.is("end"):
		return d.readEnd(args)
	}
	return first.unexpected()
}

func (d *decoder) readVersion(args []word) error {
	d.started = true
	if len(args) != 1 {
		return fmt.Errorf("want a version after %q", magic)
	}
	if args[0].key != fmt.Sprint(version) {
		return fmt.Errorf("the file has version %.10q, and this smad reads version %d", args[0].key, version)
	}
	return nil
}

// readEnd takes a line without a checksum too, so that people can edit a file.
func (d *decoder) readEnd(args []word) error {
	d.ended = true
	for _, w := range args {
		if !w.is("crc32") {
			return w.unexpected()
		}
		sum, err := parseNumber(w.key, w.value, 32)
		if err != nil {
			return err
		}
		if uint32(sum) != d.checksum {
			return errors.New("the file is damaged: its checksum is wrong; if you have edited it, delete the crc32= of this line")
		}
	}
	return nil
}

func (d *decoder) readCable(args []word) error {
	if len(args) != 4 {
		return errors.New("want a cable's two ends, each a node and a port")
	}
	a, err := d.plug(args[0].key, args[1].key)
	if err != nil {
		return err
	}
	b, err := d.plug(args[2].key, args[3].key)
	if err != nil {
		return err
	}
	d.fabric.Cables = append(d.fabric.Cables, Cable{A: a, B: b})
	return nil
}

// plug takes a free port for one end of a cable.
func (d *decoder) plug(id, port string) (End, error) {
	n := d.byID[id]
	if n == nil {
		return End{}, fmt.Errorf("no node above has the id %.64q", id)
	}
	number, err := parseNumber("the port", port, 8)
	if err != nil {
		return End{}, err
	}
	end := End{Node: n.ID, Port: attrs.PortNum(number)}
	if end.Port == 0 || n.Port(end.Port) == nil {
		return End{}, fmt.Errorf("%q has no port %d for a cable", n.ID, end.Port)
	}
	if d.cabled[end] {
		return End{}, fmt.Errorf("%q[%d] has a cable already", n.ID, end.Port)
	}
	d.cabled[end] = true
	return end, nil
}
