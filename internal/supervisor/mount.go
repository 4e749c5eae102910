package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// opa-fm keeps its control sockets in managerDir whatever its configuration
// says. Each Omni-Path node gets its own, so that managers neither clash with
// each other nor replace the sockets of a real one.
const managerDir = "/var/lib/opa-fm"

// mountHelperName is the name under which this program is run again, in a new
// mount namespace, to set managerDir up and then become the command.
const mountHelperName = "smad-exec-mount"

const noMountsWarning = "this host allows no private mounts, so opa-fm would use the host's " + managerDir

// mountNamespace takes a user namespace too, unless we are root.
func mountNamespace() syscall.SysProcAttr {
	uid := os.Geteuid()
	gid := os.Getegid()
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

// mountAndExec is the mount helper's main function, since Go cannot run code
// between fork and exec. It takes the node's folder, the command's path and its arguments.
func mountAndExec(args []string) {
	const leastArguments, notExecutable = 3, 126
	if len(args) < leastArguments {
		os.Exit(notExecutable)
	}
	if err := mountManagerDir(args[0]); err != nil {
		fmt.Fprintf(os.Stderr, "smad: %s: %v\n", noMountsWarning, err)
	}
	_ = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) // cannot fail with these arguments
	command := args[2:]
	err := unix.Exec(args[1], command, os.Environ())
	fmt.Fprintf(os.Stderr, "smad: %s: %v\n", command[0], err)
	os.Exit(notExecutable)
}

func mountManagerDir(nodeDir string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	if _, err := os.Stat(managerDir); errors.Is(err, os.ErrNotExist) {
		if err := addMountPoint(managerDir); err != nil {
			return err
		}
	}
	return unix.Mount(nodeDir, managerDir, "", unix.MS_BIND, "")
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
	if err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", parent, "tmpfs", 0, "mode=755"); err != nil {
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

// restore makes an entry of a covered folder appear in the tmpfs.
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
