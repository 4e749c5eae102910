package prom

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Histogram counts times by their size. It is safe for concurrent use.
type Histogram struct {
	bounds []float64 // in seconds

	mu     sync.Mutex
	counts []uint64 // the last is for times above all bounds
	sum    time.Duration
}

// NewHistogram returns a histogram whose buckets end at first seconds, and then
// each at factor times the one before.
func NewHistogram(first, factor float64, buckets int) *Histogram {
	h := &Histogram{counts: make([]uint64, buckets+1)}
	bound := first
	for range buckets {
		h.bounds = append(h.bounds, bound)
		bound *= factor
	}
	return h
}

// Observe counts one time.
func (h *Histogram) Observe(took time.Duration) {
	bucket, _ := slices.BinarySearch(h.bounds, took.Seconds())
	h.mu.Lock()
	defer h.mu.Unlock()
	h.counts[bucket]++
	h.sum += took
}

// Histogram adds the samples of h.
func (p *Page) Histogram(name string, h *Histogram, labels ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var lines []string
	var total uint64
	for i, count := range h.counts {
		bound := "+Inf"
		if i < len(h.bounds) {
			bound = fmt.Sprint(h.bounds[i])
		}
		total += count
		withBound := slices.Concat(labels, []string{"le", bound})
		lines = append(lines, sample(name+"_bucket", withBound, strconv.FormatUint(total, 10)))
	}
	lines = append(lines,
		sample(name+"_sum", labels, formatFloat(h.sum.Seconds())),
		sample(name+"_count", labels, strconv.FormatUint(total, 10)))
	p.add(name, "histogram", lines...)
}
