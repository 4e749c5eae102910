package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"sync"

	"github.com/smad/smad/internal/spool"
)

// maxBacklog is the most bytes that wait for an output's reader.
const maxBacklog = 16 << 20

// spoolStderr returns a standard error that never holds the bench up.
func spoolStderr() *spool.Writer {
	return spool.New(os.Stderr, spool.Options{
		Limit: maxBacklog,
		Notice: func(lost uint64) []byte {
			return fmt.Appendf(nil, "# %d records of the log or trace were lost here\n", lost)
		},
	})
}

// outputFile is a file that the bench writes records to. What was in the file
// stays until Begin, so that a refused start harms nothing. A full disk or a
// stalled reader costs only records, each lost whole and counted.
type outputFile struct {
	path string
	mode fs.FileMode
	log  *slog.Logger

	mu      sync.Mutex
	file    *os.File      // if it is a regular one
	created bool          // by us
	pipe    *spool.Writer // otherwise
	begun   bool
	early   []byte // written before Begin, or while the disk had no room for that
	size    int64
	lost    uint64
	failing bool
}

// privateMode is for a file that holds keys. It replaces the mode that the file had.
const privateMode = 0o600

func openOutput(path string, mode fs.FileMode, log *slog.Logger) (*outputFile, error) {
	o := &outputFile{path: path, mode: mode, log: log.With("file", path)}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return o, nil // opening a pipe waits for its reader, so the spool does that
	}
	o.created = errors.Is(err, fs.ErrNotExist)
	o.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, mode)
	if err != nil {
		return nil, err
	}
	return o, nil
}

// Begin empties the file, and starts to write to it.
func (o *outputFile) Begin() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.begun = true
	if o.file == nil {
		o.beginPipe()
		return nil
	}
	if o.mode == privateMode {
		if err := o.file.Chmod(o.mode); err != nil {
			return err
		}
	}
	if err := o.file.Truncate(0); err != nil {
		return err
	}
	o.writeEarly()
	return nil
}

func (o *outputFile) beginPipe() {
	o.pipe = spool.New(&lazyFile{path: o.path}, spool.Options{
		Limit:       maxBacklog,
		StopOnError: true,
		Failed:      func(err error) { o.log.Error("the output has stopped", "err", err) },
		Notice: func(lost uint64) []byte {
			o.log.Warn("the reader fell behind", "lost_records", lost)
			return nil
		},
	})
	_, _ = o.pipe.Write(o.early) // a spool never fails
	o.early = nil
}

// Write takes one record. It never fails.
func (o *outputFile) Write(record []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.pipe != nil:
		return o.pipe.Write(record)
	case !o.begun && len(o.early)+len(record) <= maxBacklog:
		o.early = append(o.early, record...)
	case !o.begun || !o.writeEarly() || !o.writeWhole(record):
		o.lost++
	}
	return len(record), nil
}

// writeEarly writes what must come first, such as a capture's header.
func (o *outputFile) writeEarly() bool {
	if len(o.early) > 0 && o.writeWhole(o.early) {
		o.early = nil
	}
	return len(o.early) == 0
}

// writeWhole adds all of a record to the file, or none of it.
func (o *outputFile) writeWhole(record []byte) bool {
	_, err := o.file.WriteAt(record, o.size)
	if err != nil {
		_ = o.file.Truncate(o.size) // if this fails too, the next record covers the piece
		if !o.failing {
			o.log.Error("records are being lost", "err", err)
		}
		o.failing = true
		return false
	}
	if o.failing {
		o.log.Warn("the file takes records again", "lost_records", o.lost)
	}
	o.failing = false
	o.size += int64(len(record))
	return true
}

// Close reports the losses. If Begin never came, it leaves no new file behind.
func (o *outputFile) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pipe != nil {
		_ = o.pipe.Close() // a spool never fails
		o.lost += o.pipe.Lost()
	}
	if o.lost > 0 {
		o.log.Warn("the output is incomplete", "lost_records", o.lost)
	}
	if o.file == nil {
		return nil
	}
	if o.created && !o.begun {
		_ = os.Remove(o.path) // it is empty, and does no harm if it stays
	}
	return o.file.Close()
}

// lazyFile opens a pipe or a device at the first write. The process's end closes it.
type lazyFile struct {
	path string
	file io.Writer
}

func (l *lazyFile) Write(data []byte) (int, error) {
	if l.file == nil {
		file, err := os.OpenFile(l.path, os.O_WRONLY, 0)
		if err != nil {
			return 0, err
		}
		l.file = file
	}
	return l.file.Write(data)
}
