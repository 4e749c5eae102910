package daemon

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/smad/smad/internal/spool"
)

// logBacklog is how many bytes of the log may wait for a slow reader.
const logBacklog = 256 << 10

// logOutput is the daemon's standard error. Writing to it never blocks.
type logOutput struct {
	*spool.Writer
	level  slog.LevelVar
	isJSON atomic.Bool
}

func newLogOutput(out io.Writer) *logOutput {
	o := &logOutput{}
	o.Writer = spool.New(out, spool.Options{Limit: logBacklog, Notice: o.lossNotice})
	return o
}

func (o *logOutput) configure(c logConfig) {
	o.level.Set(c.Level.Level)
	o.isJSON.Store(c.JSON)
}

// logger returns a logger that writes to out in the configured form.
func (o *logOutput) logger(out io.Writer, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	return slog.New(eitherHandler{
		isJSON: &o.isJSON,
		text:   slog.NewTextHandler(out, options),
		json:   slog.NewJSONHandler(out, options),
	})
}

func (o *logOutput) lossNotice(lost uint64) []byte {
	var line bytes.Buffer
	o.logger(&line, slog.LevelWarn).Warn("lines were lost, since the log could not be written", "lost", lost)
	return line.Bytes()
}

// eitherHandler writes text or JSON, so that a reload can change the form of
// loggers that the sections already hold.
type eitherHandler struct {
	isJSON     *atomic.Bool
	text, json slog.Handler
}

func (h eitherHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.text.Enabled(ctx, level)
}

func (h eitherHandler) Handle(ctx context.Context, r slog.Record) error {
	if h.isJSON.Load() {
		return h.json.Handle(ctx, r)
	}
	return h.text.Handle(ctx, r)
}

func (h eitherHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return eitherHandler{isJSON: h.isJSON, text: h.text.WithAttrs(attrs), json: h.json.WithAttrs(attrs)}
}

func (h eitherHandler) WithGroup(name string) slog.Handler {
	return eitherHandler{isJSON: h.isJSON, text: h.text.WithGroup(name), json: h.json.WithGroup(name)}
}
