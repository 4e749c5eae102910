package web

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// limited serves as many requests at once as tokens has room for.
func limited(tokens chan struct{}, serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case tokens <- struct{}{}:
			defer func() { <-tokens }()
			serve(w, r)
		default:
			http.Error(w, fmt.Sprintf("%d such requests are being served already.", cap(tokens)), http.StatusServiceUnavailable)
		}
	}
}

// connectionLimit keeps clients of the page from using up the bench's descriptors.
type connectionLimit struct {
	open atomic.Int32
}

func (l *connectionLimit) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if l.open.Add(1) > maxConnections {
			_ = conn.Close()
		}
	case http.StateClosed, http.StateHijacked:
		l.open.Add(-1)
	}
}

// impatientWriter gives up on a client that takes nothing for a while.
type impatientWriter struct {
	http.ResponseWriter
}

func (w impatientWriter) Write(data []byte) (int, error) {
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}
