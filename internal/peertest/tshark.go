package peertest

import (
	"strconv"
	"strings"
)

// CountFrames returns how many frames of a capture match each display filter.
// One run of tshark counts them all, so a filter may not contain a comma.
func (s *Sim) CountFrames(capture string, filters ...string) map[string]int {
	s.T.Helper()
	Need(s.T, "tshark")
	statistics := "io,stat,0," + strings.Join(filters, ",")
	out, err := s.run(s.Command("tshark", "-n", "-q", "-r", capture, "-z", statistics))
	if err != nil {
		s.T.Fatalf("tshark: %v\n%s", err, out)
	}
	_, totals, _ := strings.Cut(out, "<>")
	cells := strings.Split(totals, "|") // the interval, then frames and bytes for each filter
	counts := map[string]int{}
	for i, filter := range filters {
		frames, err := strconv.Atoi(strings.TrimSpace(cells[1+2*i]))
		Must(s.T, err)
		counts[filter] = frames
	}
	return counts
}
