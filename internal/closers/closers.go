// Package closers undoes what was opened, in the reverse order.
package closers

import (
	"errors"
	"io"
	"slices"
)

// List holds what has been opened so far. The zero value is empty.
type List []io.Closer

// Add puts c on the list.
func (list *List) Add(c io.Closer) { *list = append(*list, c) }

// AddFunc puts a step that cannot fail on the list.
func (list *List) AddFunc(stop func()) { list.Add(stopper(stop)) }

// Keep takes the results of a call that opens something. It adds c unless that
// call failed, and returns err.
func (list *List) Keep(c io.Closer, err error) error {
	if err == nil {
		list.Add(c)
	}
	return err
}

// Close closes everything, last to first, and empties the list.
func (list *List) Close() error {
	var err error
	for _, c := range slices.Backward(*list) {
		err = errors.Join(err, c.Close())
	}
	*list = nil
	return err
}

type stopper func()

func (stop stopper) Close() error {
	stop()
	return nil
}
