package daemon

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	maxScrapers   = 16
	maxScrapeHead = 16 << 10
	scrapeTimeout = 10 * time.Second
)

// serveScrapes answers one GET /metrics on each connection, until the listener
// is closed. An http.Server would add TLS and HTTP/2 to the binary.
func serveScrapes(listener net.Listener, page func(io.Writer)) {
	busy := make(chan struct{}, maxScrapers)
	go func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				time.Sleep(100 * time.Millisecond) // out of descriptors, most likely
				continue
			}
			select {
			case busy <- struct{}{}:
				go func() {
					answerScrape(conn, page)
					<-busy
					conn.Close()
				}()
			default:
				conn.Close()
			}
		}
	}()
}

func answerScrape(conn net.Conn, page func(io.Writer)) {
	_ = conn.SetDeadline(time.Now().Add(scrapeTimeout))
	var body bytes.Buffer
	status := http.StatusOK
	switch r, err := http.ReadRequest(bufio.NewReader(io.LimitReader(conn, maxScrapeHead))); {
	case err != nil:
		status = http.StatusBadRequest
	case r.URL.Path != "/metrics":
		status = http.StatusNotFound
	case r.Method == http.MethodGet:
		page(&body)
	default:
		status = http.StatusNotImplemented
	}
	fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, http.StatusText(status), body.Len(), body.Bytes())
}
