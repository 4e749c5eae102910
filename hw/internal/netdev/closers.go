package netdev

import (
	"errors"
	"io"
	"slices"
)

// Closers holds what a device has opened so far.
type Closers []io.Closer

// Keep adds c, unless opening it failed. It returns err.
func (list *Closers) Keep(c io.Closer, err error) error {
	if err == nil {
		*list = append(*list, c)
	}
	return err
}

// Close closes everything, last to first, and empties the list.
func (list *Closers) Close() (err error) {
	for _, c := range slices.Backward(*list) {
		err = errors.Join(err, c.Close())
	}
	*list = nil
	return err
}
