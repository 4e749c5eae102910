package prom

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/internal/peertest"
)

func TestPageText(t *testing.T) {
	times := NewHistogram(0.5, 4, 2)
	times.Observe(500 * time.Millisecond)
	times.Observe(time.Minute)
	var page Page
	page.Counter("b_total", 1<<64-1, "text", "\"a\\\n\xff")
	page.Histogram("c_seconds", times, "k", "v")
	page.Gauge("a", 0.25)
	page.Counter("b_total", 2, "text", "")
	const want = `# HELP a
# TYPE a gauge
a 0.25
# HELP b_total
# TYPE b_total counter
b_total{text=""} 2
b_total{text="\"a\\\n` + "\ufffd" + `"} 18446744073709551615
# HELP c_seconds
# TYPE c_seconds histogram
c_seconds_bucket{k="v",le="0.5"} 1
c_seconds_bucket{k="v",le="2"} 1
c_seconds_bucket{k="v",le="+Inf"} 2
c_seconds_sum{k="v"} 60.5
c_seconds_count{k="v"} 2
`
	if got := string(page.Bytes()); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestProcessSeries(t *testing.T) {
	var page Page
	NewProcess().AddTo(&page)
	peertest.WantText(t, string(page.Bytes()),
		"\nprocess_cpu_seconds_total ", "\nprocess_num_threads ", "\nprocess_resident_memory_bytes ",
		"\nprocess_resident_memory_peak_bytes ", "\nprocess_start_time_seconds ", "\nprocess_virtual_memory_bytes ")
}

// FuzzRequest holds that what net/http takes for a plain scrape is served.
func FuzzRequest(f *testing.F) {
	f.Add("GET /metrics?x=1 HTTP/1.1\r\nHost: a\r\n\r\n")
	f.Add("GET http://a:1/metrics HTTP/1.0\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		status := readRequest(strings.NewReader(text))
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
		if err != nil || len(text) > maxHead {
			return
		}
		isPlain := r.RequestURI == "/metrics" || r.RequestURI == "/metrics?x=1" || r.RequestURI == "http://a:1/metrics"
		if isPlain && r.Method == http.MethodGet && r.ProtoMajor == 1 && status != statusOK {
			t.Errorf("%q got %s", text, status)
		}
	})
}
