package daemon

import (
	"log/slog"
	"net/netip"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"
)

// BadValue is the error for an UnmarshalText in a section. It reads "TEXT is not
// WANTED", and gets the file and line put before it. Make the type a struct, or
// the decoder stores a bare number in it unchecked.
func BadValue(text []byte, wanted string) error {
	return unstable.NewParserError(text, "%q is not %s", text, wanted)
}

// Duration is a positive time in a section, such as "100ms".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if err != nil || value <= 0 {
		return BadValue(text, `a positive time with a unit, such as "100ms"`)
	}
	d.Duration = value
	return nil
}

type logLevel struct{ slog.Level }

func (l *logLevel) UnmarshalText(text []byte) error {
	if l.Level.UnmarshalText(text) != nil {
		return BadValue(text, `"debug", "info", "warn" or "error"`)
	}
	return nil
}

// listenAddress is a port, which is on loopback unless an address comes with it.
type listenAddress struct{ address netip.AddrPort }

func (l *listenAddress) UnmarshalText(text []byte) error {
	const loopback = "127.0.0.1:"
	written := strings.TrimPrefix(string(text), "localhost:")
	written = strings.TrimPrefix(written, ":")
	if !strings.Contains(written, ":") {
		written = loopback + written
	}
	address, err := netip.ParseAddrPort(written)
	if err != nil {
		return BadValue(text, `a port, or an IP address and a port such as "0.0.0.0:9316"`)
	}
	l.address = address
	return nil
}
