// Package bounds checks an access to a device's table against the table's size.
package bounds

import (
	"fmt"

	"github.com/smad/smad/hw"
)

// Check returns an error unless the device has table t, with length bytes at offset.
func Check(info *hw.Info, t hw.Table, offset, length int) error {
	size := info.TableSize(t)
	if size == 0 || offset < 0 || offset > size-length {
		return fmt.Errorf("table %+v has no %d bytes at %d", t, length, offset)
	}
	return nil
}
