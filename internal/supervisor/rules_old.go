//go:build amd64 || arm || ppc64 || ppc64le

package supervisor

import "golang.org/x/sys/unix"

// oldRules are the calls that newer CPUs have dropped. musl and static programs use them.
func oldRules() map[uint32]rule {
	return map[uint32]rule{
		unix.SYS_DUP2:     {answer: (*call).proceed, reserved: []int{1}},
		unix.SYS_OPEN:     {answer: (*call).open},
		unix.SYS_ACCESS:   {answer: (*call).access},
		unix.SYS_READLINK: {answer: (*call).readlink},
		unix.SYS_MKDIR:    {answer: (*call).change},
		unix.SYS_RMDIR:    {answer: (*call).change},
		unix.SYS_UNLINK:   {answer: (*call).change},
		unix.SYS_RENAME:   {answer: (*call).rename},
		unix.SYS_RENAMEAT: {answer: (*call).renameat},
		sysStat:           {answer: (*call).stat},
		sysLstat:          {answer: (*call).lstat},
	}
}

func (c *call) open() (int, error) { return c.openName(c.nameAlone(0), c.Int(1)) }

func (c *call) access() (int, error) { return c.accessName(c.nameAlone(0), c.Int(1)) }

func (c *call) readlink() (int, error) { return c.readLinkName(c.nameAlone(0), c.Args[1], c.Int(2)) }

func (c *call) change() (int, error) { return c.refuseChange(c.nameAlone(0)) }

func (c *call) rename() (int, error) { return c.refuseChange(c.nameAlone(0), c.nameAlone(1)) }

func (c *call) stat() (int, error) { return c.statName(c.nameAlone(0), c.Args[1]) }

func (c *call) lstat() (int, error) {
	return c.statName(c.nameAlone(0).with(unix.AT_SYMLINK_NOFOLLOW), c.Args[1])
}
