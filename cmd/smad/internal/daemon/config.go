package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/smad/smad/internal/ctl"
)

// Config is a configuration file. packaging/smad.toml explains each key.
type Config struct {
	Control  string `toml:"control"`
	GIDTraps bool   `toml:"gid-traps"`
	Log      struct {
		Level logLevel `toml:"level"`
		JSON  bool     `toml:"json"`
	} `toml:"log"`
	State struct {
		File     string `toml:"file"`
		KeepKeys bool   `toml:"keep-keys"`
	} `toml:"state"`
	Metrics struct {
		Listen listenAddress `toml:"listen"`
	} `toml:"metrics"`

	// The back ends: each is a section, and they are opened in this order.
	Regs       *regsSection       `toml:"regs"`
	Umad       *umadSection       `toml:"umad"`
	RXE        *rxeSection        `toml:"rxe"`
	SoftSwitch *softSwitchSection `toml:"softswitch"`

	path string
}

// maxConfigSize is far above the size of any real configuration.
const maxConfigSize = 1 << 20

// Load reads a configuration file, and refuses a key that it does not know.
func Load(path string) (*Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxConfigSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxConfigSize {
		return nil, fmt.Errorf("%s: a configuration has at most 1 MiB", path)
	}
	c := &Config{path: path, Control: ctl.DaemonSocket}
	c.State.File = "/var/lib/smad/state"
	err = toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))).DisallowUnknownFields().Decode(c)
	if err != nil {
		return nil, locate(path, err)
	}
	if c.State.File == "" {
		return nil, fmt.Errorf("%s: [state] needs a file, or a restart would unlock the ports", path)
	}
	c.State.File = c.resolve(c.State.File)
	if !strings.HasPrefix(c.Control, "@") {
		c.Control = c.resolve(c.Control)
	}
	return c, nil
}

// locate puts the file and line before each of the decoder's complaints.
func locate(path string, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var all []error
		for _, e := range unknown.Errors {
			line, _ := e.Position()
			all = append(all, fmt.Errorf("%s:%d: %q is an unknown key", path, line, strings.Join(e.Key(), ".")))
		}
		return errors.Join(all...)
	}
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// resolve reads a relative path as starting in the configuration's folder.
func (c *Config) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.path), path)
}

// isNot is the error of an UnmarshalText, in the form that the decoder finds a
// line for. The types are structs, so that it cannot store a bare number unchecked.
func isNot(text []byte, wanted string) error {
	return unstable.NewParserError(text, "%q is not %s", text, wanted)
}

// duration is a time such as "100ms".
type duration struct{ time.Duration }

func (d *duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration <= 0 {
		return isNot(text, `a positive time with a unit, such as "100ms"`)
	}
	return nil
}

type logLevel struct{ slog.Level }

func (l *logLevel) UnmarshalText(text []byte) error {
	if l.Level.UnmarshalText(text) != nil {
		return isNot(text, `"debug", "info", "warn" or "error"`)
	}
	return nil
}

// Logger returns the log that the configuration asks for.
func (c *Config) Logger(out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.Log.Level.Level}
	if c.Log.JSON {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
