package daemon

import (
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/smad/smad/internal/cli"
)

// config is a configuration file. docs/daemon.md explains each key.
type config struct {
	path string

	control   string
	gidTraps  bool
	hangAfter Duration
	log       logConfig
	state     stateConfig
	metrics   metricsConfig

	// sections are the back ends that the file has: the device's, then any other.
	sections []section
	// written holds every value's text by its dotted key, in lower case.
	written map[string]string
	// checksums are those of the files that the sections read at the start.
	checksums map[string]uint32
}

type logConfig struct {
	Level logLevel `toml:"level"`
	JSON  bool     `toml:"json"`
}

type stateConfig struct {
	File     string `toml:"file"`
	KeepKeys bool   `toml:"keep-keys"`
}

type metricsConfig struct {
	Listen listenAddress `toml:"listen"`
}

type section struct {
	Section
	name          string
	transportOnly bool
}

const defaultHangAfter = 5 * time.Second

// minHangAfter keeps the looks at the agent's loop from crowding out its work.
const minHangAfter = 10 * time.Millisecond

// readConfig reads a configuration file, and refuses a key that it does not know.
func (p Program) readConfig(path string) (*config, error) {
	doc, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	c := &config{
		path:      path,
		control:   cli.ControlSocket(p.Name),
		hangAfter: Duration{Duration: defaultHangAfter},
		state:     stateConfig{File: "/var/lib/" + p.Name + "/state"},
		written:   doc.values,
		checksums: map[string]uint32{},
	}
	parts := []part{
		{key: "control", into: &c.control},
		{key: "gid-traps", into: &c.gidTraps},
		{key: "hang-after", into: &c.hangAfter},
		{key: "log", into: &c.log},
		{key: "state", into: &c.state},
		{key: "metrics", into: &c.metrics},
	}
	for _, b := range p.BackEnds {
		if slices.ContainsFunc(parts, func(other part) bool { return strings.EqualFold(other.key, b.Name) }) {
			return nil, fmt.Errorf("the back end %q has the name of another key", b.Name)
		}
		s := section{Section: b.New(), name: b.Name, transportOnly: b.TransportOnly}
		parts = append(parts, part{key: b.Name, into: s.Section})
		if doc.has(b.Name) {
			c.sections = append(c.sections, s)
		}
	}
	if err := doc.decode(parts); err != nil {
		return nil, err
	}
	if err := c.orderSections(p.BackEnds); err != nil {
		return nil, err
	}
	return c, c.settle()
}

// orderSections puts the device's section first, and refuses any other mix than
// one device and at most one transport.
func (c *config) orderSections(known []BackEnd) error {
	var devices, transports []section
	for _, s := range c.sections {
		if s.transportOnly {
			transports = append(transports, s)
		} else {
			devices = append(devices, s)
		}
	}
	if len(devices) == 1 && len(transports) <= 1 {
		c.sections = append(devices, transports...)
		return nil
	}
	var names []string
	for _, b := range known {
		names = append(names, "["+b.Name+"]")
	}
	return fmt.Errorf("%s: want one device and at most one transport from the sections %s, but they give %d and %d",
		c.path, strings.Join(names, ", "), len(devices), len(transports))
}

// settle checks the common keys, and resolves their paths.
func (c *config) settle() error {
	if c.state.File == "" {
		return fmt.Errorf("%s: [state] needs a file, or a restart would unlock the ports", c.path)
	}
	if c.hangAfter.Duration < minHangAfter {
		return fmt.Errorf("%s: hang-after is at least %v", c.path, minHangAfter)
	}
	c.state.File = c.resolve(c.state.File)
	if !isAbstract(c.control) {
		c.control = c.resolve(c.control)
	}
	return nil
}

func isAbstract(socket string) bool { return strings.HasPrefix(socket, "@") }

// wantsTransportOf reports whether it falls to s to give the transport.
func (c *config) wantsTransportOf(s section) bool { return s.transportOnly || len(c.sections) == 1 }

// resolve reads a relative path as starting in the configuration's folder.
func (c *config) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.path), path)
}

// remember notes the contents of a file. If it cannot be read, its section says so.
func (c *config) remember(path string) {
	if data, err := readSmallFile(path); err == nil {
		c.checksums[path] = crc32.ChecksumIEEE(data)
	}
}
