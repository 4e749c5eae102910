package prom

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/smad/smad/internal/sock"
)

const (
	maxScrapers   = 16
	maxHead       = 16 << 10
	scrapeTimeout = 10 * time.Second
)

// The HTTP statuses.
const (
	statusOK             = "200 OK"
	statusBadRequest     = "400 Bad Request"
	statusNotFound       = "404 Not Found"
	statusNotImplemented = "501 Not Implemented"
)

// Serve answers one GET /metrics on each connection, until the listener is closed.
func Serve(listener net.Listener, collect func(*Page)) {
	scrapers := make(chan struct{}, maxScrapers)
	sock.AcceptAll(listener.Accept, func(conn net.Conn) {
		select {
		case scrapers <- struct{}{}:
		default:
			_ = conn.Close()
			return
		}
		go func() {
			answer(conn, collect)
			<-scrapers
			_ = conn.Close()
		}()
	})
}

func answer(conn net.Conn, collect func(*Page)) {
	_ = conn.SetDeadline(time.Now().Add(scrapeTimeout)) // on a closed socket the read fails too
	var page Page
	status := readRequest(conn)
	if status == statusOK {
		collect(&page)
		_ = conn.SetDeadline(time.Now().Add(scrapeTimeout))
	}
	body := page.Bytes()
	fmt.Fprintf(conn, "HTTP/1.1 %s\r\n"+
		"Content-Type: text/plain; version=0.0.4\r\n"+
		"Content-Length: %d\r\n"+
		"Connection: close\r\n\r\n%s", status, len(body), body)
}

// readRequest reads the head of an HTTP request, and returns the status to answer with.
func readRequest(conn io.Reader) string {
	lines := bufio.NewScanner(io.LimitReader(conn, maxHead))
	lines.Scan()
	words := strings.Fields(lines.Text()) // method, target, version
	if len(words) != 3 || !strings.HasPrefix(words[2], "HTTP/1.") {
		return statusBadRequest
	}
	for lines.Text() != "" {
		if !lines.Scan() {
			return statusBadRequest
		}
	}
	switch {
	case pathOf(words[1]) != "/metrics":
		return statusNotFound
	case words[0] != "GET":
		return statusNotImplemented
	}
	return statusOK
}

// pathOf returns the path in a request's target, which may be a whole URL.
func pathOf(target string) string {
	path, _, _ := strings.Cut(target, "?")
	if hostAndPath, isURL := strings.CutPrefix(path, "http://"); isURL {
		_, path, _ = strings.Cut(hostAndPath, "/")
		return "/" + path
	}
	return path
}
