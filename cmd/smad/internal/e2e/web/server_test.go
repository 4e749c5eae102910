package web_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench/result"
)

// post sends a command with some headers changed, and returns the status and the body.
func post(t *testing.T, address, command string, headers map[string]string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(command))
	peertest.Must(t, err)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Host = headers["Host"]
	response, err := http.DefaultClient.Do(request)
	peertest.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	peertest.Must(t, err)
	return response.StatusCode, string(body)
}

func TestServerRefusesStrangers(t *testing.T) {
	t.Parallel()
	s, address := startBench(t, peertest.FatTree(4, 2))
	parsed, err := url.Parse(address)
	peertest.Must(t, err)
	if parsed.Hostname() != "127.0.0.1" {
		t.Fatalf("it listens at %s", parsed.Host)
	}
	origin := "http://" + parsed.Host
	for name, test := range map[string]struct {
		address string
		headers map[string]string
	}{
		"no secret":      {address: origin + "/command"},
		"wrong secret":   {address: origin + strings.ToLower(parsed.Path) + "command"},
		"another host":   {address: address + "command", headers: map[string]string{"Host": "rebound.example:" + parsed.Port()}},
		"another origin": {address: address + "command", headers: map[string]string{"Origin": "http://127.0.0.1:1"}},
		"hidden origin":  {address: address + "command", headers: map[string]string{"Origin": "null"}},
	} {
		if status, _ := post(t, test.address, "Unlink H1", test.headers); status != http.StatusForbidden {
			t.Errorf("%s: got status %d", name, status)
		}
	}
	peertest.WantText(t, s.Ctl("Dump H1"), "Init/LinkUp")

	forwarded := map[string]string{"Host": "localhost:9000", "Origin": "http://localhost:9000"}
	if _, body := post(t, address+"command", "Unlink H1", forwarded); body != "{\"ok\":true}\n" {
		t.Errorf("through a forwarded port: %s", body)
	}
}

func TestServerOffersNoFiles(t *testing.T) {
	t.Parallel()
	s, address := startBench(t, peertest.FatTree(4, 2))
	s.Ctl("Save earlier")
	script := peertest.WriteFile(t, "script", "#read")
	for _, command := range []string{"!" + script, "Save new", "Diff earlier"} {
		_, body := post(t, address+"command?text", command, nil)
		peertest.WantText(t, body, `"ok":false`, "not offered here")
	}
	if _, err := os.Stat(filepath.Join(s.Dir, "new")); err == nil {
		t.Error("a file was written")
	}
	for _, command := range []string{"Add Hca 1 \"x\"\ninclude \"" + script + "\"", strings.Repeat("x", 5000)} {
		if status, _ := post(t, address+"command", command, nil); status != http.StatusBadRequest {
			t.Errorf("%.20q: got status %d", command, status)
		}
	}
}

func TestPageGetsTheResultsOfCtl(t *testing.T) {
	t.Parallel()
	s, address := startBench(t, peertest.FatTree(4, 2))
	s.Ctl("MKey H1 0x1234abcd 1")
	resultIn := func(answer string) string {
		var parsed struct{ Result json.RawMessage }
		peertest.Must(t, json.Unmarshal([]byte(answer), &parsed))
		return string(parsed.Result)
	}
	for _, command := range []string{"Map", "Show H1", "Send H0 1"} {
		_, body := post(t, address+"command", command, nil)
		if got, want := resultIn(body), resultIn(s.Ctl("--json", command)); got == "" || got != want {
			t.Errorf("%s: the page gets %s, and smad ctl %s", command, got, want)
		}
		if strings.Contains(body, "1234abcd") || strings.Contains(body, "305441741") {
			t.Errorf("%s shows the key: %s", command, body)
		}
	}
}

// openStream returns the response to a request for the stream, still unread.
func openStream(t testing.TB, address string) *http.Response {
	t.Helper()
	response, err := http.Get(address + "stream")
	peertest.Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

type update struct {
	Nodes []struct {
		Name  string
		Ports []struct{ Peer result.Port }
	}
	Lost int
}

func nextUpdate(t *testing.T, stream *bufio.Reader) update {
	t.Helper()
	line, err := stream.ReadString('\n')
	peertest.Must(t, err)
	_, _ = stream.Discard(len("\n"))
	var next update
	peertest.Must(t, json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &next))
	return next
}

func TestStreamSendsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	s, address := startBench(t, peertest.FatTree(4, 2))
	stream := bufio.NewReader(openStream(t, address).Body)
	if first := nextUpdate(t, stream); len(first.Nodes) != 14 {
		t.Errorf("the first update has %d nodes", len(first.Nodes))
	}
	s.Ctl("Baselid H3 9")
	if next := nextUpdate(t, stream); len(next.Nodes) != 1 || next.Nodes[0].Name != "H3" {
		t.Errorf("got %+v", next)
	}
}

func TestStreamCountsTheEventsThatItDrops(t *testing.T) {
	t.Parallel()
	s, address := startBench(t, peertest.FatTree(36, 2))
	stream := bufio.NewReader(openStream(t, address).Body)
	nextUpdate(t, stream)
	const floodsThatOutrunIt = 100
	s.Ctl("!" + peertest.WriteFile(t, "flood", strings.Repeat("Unlink C0\nReLink C0\n", floodsThatOutrunIt)))
	peertest.Eventually(t, "a count of lost events", func() bool { return nextUpdate(t, stream).Lost > 0 })
}

func TestStreamsAreLimitedAndFreed(t *testing.T) {
	t.Parallel()
	_, address := startBench(t, peertest.FatTree(4, 2))
	const maxStreams = 16
	var last *http.Response
	for range maxStreams {
		last = openStream(t, address)
	}
	if status := openStream(t, address).StatusCode; status != http.StatusServiceUnavailable {
		t.Errorf("one too many got status %d", status)
	}
	peertest.Must(t, last.Body.Close())
	peertest.Eventually(t, "room for a stream", func() bool { return openStream(t, address).StatusCode == http.StatusOK })
}
