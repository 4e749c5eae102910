package madcases

import (
	_ "embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

//go:embed sysfs.txt
var sysfsList string

// tableIndex matches the number of an entry in gids, pkeys and their like.
var tableIndex = regexp.MustCompile(`(gids|ndevs|types|pkeys)/\d+$`)

// sysfsFiles wants each folder to hold exactly what the list says.
func sysfsFiles(p *port) {
	patterns := map[string]string{}
	for line := range strings.Lines(sysfsList) {
		name, pattern, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name != "" && name != "#" {
			patterns[name] = strings.ReplaceAll(strings.TrimSpace(pattern), "$DEVICE", regexp.QuoteMeta(p.device))
		}
	}
	found := map[string]bool{}
	for label, folder := range p.sysfsFolders() {
		p.must(filepath.WalkDir(folder+"/", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			name := tableIndex.ReplaceAllString(label+strings.TrimPrefix(path, folder), "$1/N")
			if _, power, ok := strings.Cut(name, "/power/"); ok {
				name = "power/" + power
			}
			found[name] = true
			p.checkFile(name, describeFile(path, entry), patterns)
			return nil
		}))
	}
	for name := range patterns {
		if !found[name] {
			p.Errorf("%s is missing", name)
		}
	}
	for class, want := range map[string]string{"infiniband_mad": "5", "infiniband_verbs": "6"} {
		if got := p.line("/sys/class/" + class + "/abi_version"); got != want {
			p.Errorf("%s has ABI version %q", class, got)
		}
	}
}

// sysfsFolders returns the port's folders by their names in the list.
func (p *port) sysfsFolders() map[string]string {
	folders := map[string]string{
		"device": "/sys/class/infiniband/" + p.device,
		"umad":   madClass + "/umad" + p.index,
		"issm":   madClass + "/issm" + p.index,
	}
	verbs, _ := filepath.Glob("/sys/class/infiniband_verbs/uverbs*") // the pattern is valid
	for _, folder := range verbs {
		if p.line(folder+"/ibdev") == p.device {
			folders["uverbs"] = folder
		}
	}
	return folders
}

// describeFile returns a link's target, a file's lines or the error of reading it.
func describeFile(path string, entry fs.DirEntry) string {
	if entry.Type() == fs.ModeSymlink {
		target, _ := os.Readlink(path) // an empty target matches no pattern
		return "-> " + target
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "error: " + err.Error()[strings.LastIndex(err.Error(), ": ")+2:]
	}
	if !strings.HasSuffix(string(text), "\n") {
		return "no newline: " + string(text)
	}
	return strings.ReplaceAll(strings.TrimSuffix(string(text), "\n"), "\n", ";")
}

func (p *port) checkFile(name, description string, patterns map[string]string) {
	pattern, listed := patterns[name]
	if !listed {
		p.Errorf("%s is not in the list; it is %q", name, description)
	} else if !regexp.MustCompile("^(" + pattern + ")$").MatchString(description) {
		p.Errorf("%s is %q, want %q", name, description, pattern)
	}
}

// identity is what tells a device file.
type identity struct {
	fileSystem, inode uint64
	mode              uint32
	numbers           string
}

func identityOf(st unix.Stat_t) identity {
	special := uint64(st.Rdev) //nolint:unconvert // its width depends on the CPU
	return identity{
		fileSystem: uint64(st.Dev), //nolint:unconvert // likewise
		inode:      st.Ino,
		mode:       st.Mode,
		numbers:    fmt.Sprintf("%d:%d", unix.Major(special), unix.Minor(special)),
	}
}

func identityOfStatx(x unix.Statx_t) identity {
	return identity{
		fileSystem: unix.Mkdev(x.Dev_major, x.Dev_minor),
		inode:      x.Ino,
		mode:       uint32(x.Mode),
		numbers:    fmt.Sprintf("%d:%d", x.Rdev_major, x.Rdev_minor),
	}
}

func deviceFileStat(p *port) {
	path := "/dev/infiniband/umad" + p.index
	f := p.open()
	lowCopy, err := unix.FcntlInt(uintptr(f.fd), unix.F_DUPFD_CLOEXEC, 0)
	p.must(err)
	defer unix.Close(lowCopy)

	var byStat, byLstat, byFstat, ofCopy unix.Stat_t
	var byName, byDescriptor unix.Statx_t
	p.must(unix.Stat(path, &byStat))
	p.must(unix.Lstat(path, &byLstat))
	p.must(unix.Fstat(f.fd, &byFstat))
	p.must(unix.Fstat(lowCopy, &ofCopy))
	p.must(unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BASIC_STATS, &byName))
	p.must(unix.Statx(f.fd, "", unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS, &byDescriptor))

	want := identityOf(byStat)
	if want.mode&unix.S_IFMT != unix.S_IFCHR || want.numbers != p.line(madClass+"/umad"+p.index+"/dev") {
		p.Errorf("stat gives %+v, not the character device that sysfs names", want)
	}
	for call, got := range map[string]identity{
		"lstat":                 identityOf(byLstat),
		"fstat":                 identityOf(byFstat),
		"fstat of a copy":       identityOf(ofCopy),
		"statx":                 identityOfStatx(byName),
		"statx of a descriptor": identityOfStatx(byDescriptor),
	} {
		if got != want {
			p.Errorf("%s gives %+v, and stat %+v", call, got, want)
		}
	}
}

// heldFile reads a counter again in each of the ways that monitors do.
func heldFile(p *port) {
	held, err := os.Open(p.folder() + "/counters/port_xmit_packets")
	p.must(err)
	defer held.Close()
	readAt := func() string {
		b := make([]byte, attrs.MADSize)
		n, _ := held.ReadAt(b, 0) // it ends at EOF
		return string(b[:n])
	}
	seekAndRead := func() string {
		_, err := held.Seek(0, io.SeekStart)
		p.must(err)
		b, err := io.ReadAll(held)
		p.must(err)
		return string(b)
	}
	reopen := func() string { return p.line(fmt.Sprint("/proc/self/fd/", held.Fd())) }

	f := p.open(smpClient)
	for way, read := range map[string]func() string{"pread": readAt, "lseek": seekAndRead, "/proc/self/fd": reopen} {
		before := read()
		f.send(directedFor(forever), directedGet(1, 1))
		f.wantResponse(1)
		if after := read(); after == before || after == "" {
			p.Errorf("by %s, the count was %q, and is %q after another packet", way, before, after)
		}
	}
}
