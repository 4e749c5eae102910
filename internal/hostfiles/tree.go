// Package hostfiles is what Linux shows of an RDMA device under /sys and /dev, as
// a tree in memory. A file's text is fetched from the node each time it is wanted.
package hostfiles

import (
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/smad/smad/internal/umadsock"
)

// Entry is a folder, a file, a symbolic link or a device file.
type Entry struct {
	Name   string
	Parent *Entry // the root is its own
	Mode   fs.FileMode
	// Index is its place in Tree.Entries.
	Index int

	// Children are a folder's entries.
	Children []*Entry
	// Shared marks a folder that the host has too, such as /sys/class. Its
	// Children are in addition to the host's.
	Shared bool
	// Read returns a file's text.
	Read func() (string, error)
	// Target is where a symbolic link leads.
	Target string
	Device Device

	tree   *Tree
	byName map[string]*Entry
}

// Device says what a device file opens.
type Device struct {
	Kind         umadsock.Kind
	Port         int // the N in umadN
	Major, Minor uint32
}

// Tree holds the files of one node.
type Tree struct {
	Root    *Entry
	Entries []*Entry
}

func newTree() *Tree {
	t := &Tree{}
	t.Root = &Entry{Mode: folderMode, Shared: true, tree: t}
	t.Root.Parent = t.Root
	t.Entries = []*Entry{t.Root}
	return t
}

// The modes of entries. All may open a device file, as they may reach the node.
const (
	folderMode = fs.ModeDir | 0o755
	fileMode   = 0o444
	linkMode   = fs.ModeSymlink | 0o777
	deviceMode = fs.ModeDevice | fs.ModeCharDevice | 0o666
)

// Path returns the entry's absolute path, which has no links in it.
func (e *Entry) Path() string {
	if e.Parent == e {
		return "/"
	}
	return path.Join(e.Parent.Path(), e.Name)
}

// IsLink reports whether the entry is a symbolic link.
func (e *Entry) IsLink() bool { return e.Mode&fs.ModeSymlink != 0 }

// IsDevice reports whether the entry is a device file.
func (e *Entry) IsDevice() bool { return e.Mode&fs.ModeDevice != 0 }

// HostPathError is the error of a path that leads to one of the host's own files.
type HostPathError struct {
	// Path is absolute, and passes through no entry that the host lacks.
	Path string
	// Detour says that the given path did, so the kernel cannot follow it.
	Detour bool
}

func (e *HostPathError) Error() string { return e.Path + " is the host's" }

// maxLinks is how many symbolic links one path may pass, as in Linux.
const maxLinks = 40

// Walk follows a path from a folder, as the kernel would. It follows a link in
// the last place only if asked to. It fails with an errno or a *HostPathError.
func (e *Entry) Walk(name string, followLast bool) (*Entry, error) {
	at := e
	if path.IsAbs(name) {
		at = e.tree.Root
	}
	detour := !at.Shared
	links := 0
	for name != "" {
		if !at.Mode.IsDir() {
			return nil, syscall.ENOTDIR
		}
		step, rest, hasSlash := strings.Cut(name, "/")
		if hasSlash && rest == "" {
			rest = "." // only a folder may end in a slash
		}
		next := at.child(step)
		switch {
		case next == nil && at.Shared:
			return nil, &HostPathError{Path: strings.TrimSuffix(at.Path(), "/") + "/" + name, Detour: detour}
		case next == nil:
			return nil, syscall.ENOENT
		case !next.IsLink() || (rest == "" && !followLast):
			at = next
			name = rest
		case links == maxLinks:
			return nil, syscall.ELOOP
		case rest == "":
			links++
			name = next.Target
		default:
			links++
			name = next.Target + "/" + rest
		}
		detour = detour || !next.Shared
	}
	if at.Shared {
		return nil, &HostPathError{Path: at.Path(), Detour: detour}
	}
	return at, nil
}

func (e *Entry) child(name string) *Entry {
	switch name {
	case "", ".":
		return e
	case "..":
		return e.Parent
	}
	return e.byName[name]
}

// SharedFolder returns the shared folder with this path, or nil.
func (t *Tree) SharedFolder(name string) *Entry {
	at := t.Root
	for step := range strings.SplitSeq(name, "/") {
		at = at.child(step)
		if at == nil || !at.Shared {
			return nil
		}
	}
	return at
}

func (e *Entry) add(child *Entry) *Entry {
	child.Parent = e
	child.tree = e.tree
	child.Index = len(e.tree.Entries)
	e.tree.Entries = append(e.tree.Entries, child)
	e.Children = append(e.Children, child)
	if e.byName == nil {
		e.byName = map[string]*Entry{}
	}
	e.byName[child.Name] = child
	return child
}

func (e *Entry) addShared(name string) *Entry {
	return e.add(&Entry{Name: name, Mode: folderMode, Shared: true})
}

func (e *Entry) addFolder(name string) *Entry { return e.add(&Entry{Name: name, Mode: folderMode}) }

// addFile adds a file of one line. read leaves the newline out.
func (e *Entry) addFile(name string, read func() (string, error)) {
	e.add(&Entry{Name: name, Mode: fileMode, Read: func() (string, error) {
		line, err := read()
		return line + "\n", err
	}})
}

// addText adds a file whose lines never change.
func (e *Entry) addText(name string, lines ...string) {
	text := strings.Join(lines, "\n") + "\n"
	e.add(&Entry{Name: name, Mode: fileMode, Read: func() (string, error) { return text, nil }})
}

// addLink adds a relative link to another entry. As in sysfs, the link ends in
// that entry's name even if it leads to a folder above.
func (e *Entry) addLink(name string, to *Entry) {
	from := e
	up := ""
	for !from.holds(to) {
		from = from.Parent
		up += "../"
	}
	e.add(&Entry{Name: name, Mode: linkMode, Target: up + strings.TrimPrefix(to.Path(), from.Path()+"/")})
}

// holds reports whether other lies below e.
func (e *Entry) holds(other *Entry) bool { return strings.HasPrefix(other.Path(), e.Path()+"/") }
