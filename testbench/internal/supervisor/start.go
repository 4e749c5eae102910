package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// opa-fm keeps its control sockets in managerDir whatever its configuration
// says. Each Omni-Path node gets its own, so that managers neither clash with
// each other nor replace the sockets of a real one.
const managerDir = "/var/lib/opa-fm"

// mounter is the name under which this program is run again, in a new mount
// namespace, to set managerDir up and then become the command.
const mounter = "smad-exec-mount"

// start starts the command, and returns its process ID.
func (s *supervisor) start(thread *filteredThread) (pid int, err error) {
	path, err := exec.LookPath(s.Command[0])
	if err != nil {
		return 0, err
	}
	spawn := func(path string, args []string, sys syscall.SysProcAttr) {
		sys.Pdeathsig = syscall.SIGKILL // without us, it could not even open a file
		thread.do(func() {
			pid, err = syscall.ForkExec(path, args, &syscall.ProcAttr{Env: s.home.environment(), Files: []uintptr{0, 1, 2}, Sys: &sys})
		})
	}
	if s.home.sysfs.OmniPath {
		spawn("/proc/self/exe", append([]string{mounter, s.home.sysfs.Scratch, path}, s.Command...), mountNamespace())
		if err == nil {
			return pid, nil
		}
		s.Log.Warn(sharedWarning, "err", err)
	}
	if spawn(path, s.Command, syscall.SysProcAttr{}); err != nil {
		return 0, &exec.Error{Name: s.Command[0], Err: err}
	}
	return pid, nil
}

const sharedWarning = "this host allows no private mounts, so opa-fm would use the host's " + managerDir

// mountNamespace takes a user namespace too, unless we are root.
func mountNamespace() syscall.SysProcAttr {
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		return syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS}
	}
	return syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWNS | unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
}

// Go cannot run code between fork and exec, so the mounts are made here, before
// the main function of whichever program has linked this package.
func init() {
	if len(os.Args) < 4 || os.Args[0] != mounter {
		return
	}
	if err := mountManagerDir(os.Args[1]); err != nil {
		fmt.Fprintf(os.Stderr, "smad: %s: %v\n", sharedWarning, err)
	}
	_ = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) // cannot fail with these arguments
	fmt.Fprintf(os.Stderr, "smad: %s: %v\n", os.Args[3], unix.Exec(os.Args[2], os.Args[3:], os.Environ()))
	os.Exit(126)
}

func mountManagerDir(scratch string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	if _, err := os.Stat(managerDir); errors.Is(err, os.ErrNotExist) {
		if err := addMountPoint(managerDir); err != nil {
			return err
		}
	}
	return unix.Mount(scratch, managerDir, "", unix.MS_BIND, "")
}

// addMountPoint makes a directory in this namespace only: it covers the parent
// with a tmpfs, and puts everything that was there back.
func addMountPoint(dir string) error {
	parent := filepath.Dir(dir)
	covered, err := os.Open(parent)
	if err != nil {
		return err
	}
	defer covered.Close()
	entries, err := covered.ReadDir(0)
	if err == nil {
		err = unix.Mount("tmpfs", parent, "tmpfs", 0, "mode=755")
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		from := fmt.Sprintf("/proc/self/fd/%d/%s", covered.Fd(), entry.Name())
		if err := restore(from, filepath.Join(parent, entry.Name()), entry.Type()); err != nil {
			return err
		}
	}
	return os.Mkdir(dir, 0o755)
}

func restore(from, to string, kind os.FileMode) (err error) {
	switch kind {
	case os.ModeSymlink:
		target, err := os.Readlink(from)
		return errors.Join(err, os.Symlink(target, to))
	case os.ModeDir:
		err = os.Mkdir(to, 0o755)
	default:
		err = os.WriteFile(to, nil, 0o644)
	}
	return errors.Join(err, unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, ""))
}
