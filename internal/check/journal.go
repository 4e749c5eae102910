package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
)

// A journal is a file of JSON lines: a header, then the old value of each
// attribute that the running check has changed. Each line is on disk before the
// Set that it could undo is sent.
const (
	journalFormat  = "smad check journal"
	journalVersion = 1
	maxJournalSize = 1 << 20
	attributeSize  = 64
)

type journalHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// The keys are plain numbers, since an attrs.MKey would hide itself.
	MKey    uint64 `json:"m_key,string"`      // which the user gave
	TestKey uint64 `json:"test_m_key,string"` // with which checks lock the port
}

// oldValue is an attribute as it was.
type oldValue struct {
	Route     madclient.Route `json:"route"`
	Node      uint64          `json:"node_guid,string"`
	Attribute attrs.ID        `json:"attribute"`
	Modifier  uint32          `json:"modifier"`
	Data      []byte          `json:"data"`
}

type journal struct {
	file       *os.File
	header     journalHeader
	headerSize int64
	values     []oldValue
}

func createJournal(path string, mkey, testKey attrs.MKey) (*journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s is the journal of a run that has not ended; if that was killed, run smad check --undo %[1]s", path)
	}
	if err != nil {
		return nil, err
	}
	j := &journal{
		file:   file,
		header: journalHeader{Format: journalFormat, Version: journalVersion, MKey: uint64(mkey), TestKey: uint64(testKey)},
	}
	if err := j.start(); err != nil {
		return nil, errors.Join(err, j.remove())
	}
	return j, nil
}

func (j *journal) start() error {
	if err := j.appendLine(j.header); err != nil {
		return err
	}
	info, err := j.file.Stat()
	if err != nil {
		return err
	}
	j.headerSize = info.Size()
	folder, err := os.Open(filepath.Dir(j.file.Name()))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func (j *journal) appendLine(line any) error {
	if err := json.NewEncoder(j.file).Encode(line); err != nil {
		return err
	}
	return j.file.Sync()
}

func (j *journal) add(value oldValue) error {
	if err := j.appendLine(value); err != nil {
		return err
	}
	j.values = append(j.values, value)
	return nil
}

// clear forgets the values, once they are all back.
func (j *journal) clear() error {
	j.values = nil
	return j.file.Truncate(j.headerSize)
}

func (j *journal) remove() error { return errors.Join(j.file.Close(), os.Remove(j.file.Name())) }

func readJournal(path string) (journalHeader, []oldValue, error) {
	file, err := os.Open(path)
	if err != nil {
		return journalHeader{}, nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxJournalSize+1))
	if err != nil {
		return journalHeader{}, nil, err
	}
	if len(text) > maxJournalSize {
		return journalHeader{}, nil, fmt.Errorf("%s is too long to be a journal", path)
	}
	if len(text) == 0 { // its run was killed at once
		return journalHeader{}, nil, nil
	}

	lines := bytes.Split(text, []byte("\n"))
	var header journalHeader
	if json.Unmarshal(lines[0], &header) != nil || header.Format != journalFormat {
		return header, nil, fmt.Errorf("%s is not a journal of smad check", path)
	}
	if header.Version != journalVersion {
		return header, nil, fmt.Errorf("%s has version %d; this smad reads version %d", path, header.Version, journalVersion)
	}
	var values []oldValue
	// A last line without its end was cut short by the kill, so its Set never left.
	for i := 1; i < len(lines)-1; i++ {
		var value oldValue
		err := json.Unmarshal(lines[i], &value)
		if err == nil && (len(value.Data) != attributeSize || value.Route == nil) {
			err = errors.New("a value needs a route and 64 bytes of data")
		}
		if err != nil {
			return header, nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		values = append(values, value)
	}
	return header, values, nil
}
