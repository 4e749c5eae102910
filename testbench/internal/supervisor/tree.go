package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/smad/smad/testbench/internal/umadsock"
)

// tree holds the node's part of /sys and /dev as ordinary files, so that reads
// and directory listings need no help.
type tree struct {
	root  string
	files map[string]string // as they are on disk
	stale map[string]string // what has yet to get there
}

// refresh brings the files up to date. The first call makes them.
func (t *tree) refresh(sysfs *umadsock.File) error {
	news, err := sysfs.Read(umadsock.MaxMessage)
	if err == nil && len(news) > 0 {
		err = json.Unmarshal(news, &t.stale)
	}
	if err == nil && t.root == "" {
		err = t.create(sysfs.Node)
	}
	if err != nil {
		return err
	}
	for name, text := range t.stale {
		if err := t.write(name, text); err != nil {
			return err
		}
		delete(t.stale, name)
	}
	return nil
}

// create makes the device files. To all but an open they look like /dev/null.
func (t *tree) create(node umadsock.Node) (err error) {
	if t.root, err = os.MkdirTemp("", "smad-exec-"); err != nil {
		return err
	}
	t.files = map[string]string{}
	err = os.MkdirAll(t.root+deviceDir, 0o755)
	for name := range deviceNames(node) {
		err = errors.Join(err, os.Symlink(os.DevNull, filepath.Join(t.root, deviceDir, name)))
	}
	return err
}

// write replaces a file in one step, as a program may be reading it.
func (t *tree) write(name, text string) error {
	old, exists := t.files[name]
	path, next := filepath.Join(t.root, classDir, name), filepath.Join(t.root, "next")
	var err error
	switch {
	case !filepath.IsLocal(name):
		return fmt.Errorf("the bench names a file %q", name)
	case !exists:
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o444))
	case old != text:
		if err = os.WriteFile(next, []byte(text), 0o444); err == nil {
			err = os.Rename(next, path)
		}
	}
	if err == nil {
		t.files[name] = text
	}
	return err
}

func (t *tree) remove() { os.RemoveAll(t.root) }
