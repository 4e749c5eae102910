package result

import (
	"fmt"
	"io"
)

// Save is the answer of Save.
type Save struct {
	File   string `json:"file"`
	Nodes  int    `json:"nodes"`
	Cables int    `json:"cables"`
	Keys   bool   `json:"keys"` // whether the file holds them
}

// WriteText implements [Result].
func (s *Save) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "saved %d nodes and %d cables in %q\n", s.Nodes, s.Cables, s.File)
	return err
}
