// Package web serves the live page of a fabric. The page gets the console's own
// typed results, and acts by the console's own commands.
//
// Its source is in ui, and page holds what "npm run build" makes of that.
package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/smad/smad/testbench/internal/console"
	"github.com/smad/smad/testbench/internal/fabric"
)

//go:embed page
var embedded embed.FS

// Limits, far above what a few people with a few tabs need.
const (
	maxStreams     = 16
	maxCommands    = 32
	maxConnections = 256
	maxHeaderBytes = 64 << 10 // other local servers' cookies come along
	// patience is how long a client may take to send a request, or to take a part of an answer.
	patience = 30 * time.Second
)

// Runner runs one console command.
type Runner func(context.Context, console.Request) (console.Result, error)

// Server serves the page of one fabric.
type Server struct {
	fabric *fabric.Fabric
	run    Runner
	http   *http.Server
	routes http.Handler
	host   string // as the user gave it, or loopback
	port   string
	secret string

	// Each holds a token for every request of its kind that is being served.
	streams  chan struct{}
	commands chan struct{}
}

// Listen serves the page at a port on loopback, or at HOST:PORT.
func Listen(address string, f *fabric.Fabric, run Runner) (*Server, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || port == "" {
		return nil, fmt.Errorf("want a port or HOST:PORT for the page, not %q", address)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	s := &Server{
		fabric:   f,
		run:      run,
		host:     host,
		port:     fmt.Sprint(listener.Addr().(*net.TCPAddr).Port),
		secret:   rand.Text(),
		streams:  make(chan struct{}, maxStreams),
		commands: make(chan struct{}, maxCommands),
	}
	s.routes = http.StripPrefix("/"+s.secret, s.newRoutes())
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serve),
		ReadHeaderTimeout: patience,
		IdleTimeout:       patience,
		MaxHeaderBytes:    maxHeaderBytes,
		ConnState:         new(connectionLimit).track,
		ErrorLog:          log.New(io.Discard, "", 0), // a stranger could fill the log
	}
	go s.http.Serve(listener) //nolint:errcheck // it ends with Close
	return s, nil
}

func (s *Server) newRoutes() http.Handler {
	page, _ := fs.Sub(embedded, "page") // the name is valid
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.Handle("GET /stream", limited(s.streams, s.serveStream))
	routes.Handle("POST /command", limited(s.commands, s.serveCommand))
	return routes
}

// URL returns the page's address, with its secret.
func (s *Server) URL() string {
	return fmt.Sprintf("http://%s/%s/", net.JoinHostPort(s.host, s.port), s.secret)
}

// Close closes every connection, which ends their commands.
func (s *Server) Close() { _ = s.http.Close() }

// contentPolicy lets the page load nothing from elsewhere, run no script but
// its own, and be framed by nobody.
const contentPolicy = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	secret, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	origin := r.Header.Get("Origin")
	switch {
	case !s.isOwnHost(r):
		http.Error(w, "This server does not answer to that host name.", http.StatusForbidden)
	case origin != "" && origin != "http://"+r.Host:
		http.Error(w, "Another site may not use this page.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(secret), []byte(s.secret)) != 1:
		http.Error(w, "Open the whole address that smad printed: it holds a secret.", http.StatusForbidden)
	case !hasSlash:
		http.Redirect(w, r, r.URL.Path+"/", http.StatusFound)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

// isOwnHost refuses a name that a stranger's DNS could point here. Any port will
// do, since ssh may have forwarded it.
func (s *Server) isOwnHost(r *http.Request) bool {
	name, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		name = strings.Trim(r.Host, "[]")
	}
	local := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).IP
	return strings.EqualFold(name, s.host) || local.Equal(net.ParseIP(name)) || local.IsLoopback() && name == "localhost"
}
