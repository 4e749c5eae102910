package kernelmsg

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// On the bench's socket, each message is framed. The first two are not the
// driver's: `smad attach` sends a request, and the bench answers with the text of
// an error, which is empty if the node is attached.

// SocketAddress returns where the bench with this base name listens.
func SocketAddress(benchName string) string { return "@" + benchName + ":attach" }

// AppendRequest appends the request for a node.
func AppendRequest(b []byte, node string) []byte {
	b = binary.BigEndian.AppendUint16(b, Version)
	return append(b, node...)
}

// ParseRequest reads what AppendRequest writes.
func ParseRequest(b []byte) (node string, err error) {
	const versionSize = 2
	if len(b) < versionSize {
		return "", errors.New("the request has no version")
	}
	if version := binary.BigEndian.Uint16(b); version != Version {
		return "", fmt.Errorf("smad attach speaks version %d and the bench %d; use one smad for both", version, Version)
	}
	return string(b[versionSize:]), nil
}
