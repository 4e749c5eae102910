package agent

import "github.com/smad/smad/attrs/stl"

const (
	maxSegments     = 117 // the most that the format allows in an Aggregate
	segmentWordSize = 8
)

var errSegmentLength = invalid("RequestLength")

// serveAggregate serves the segments in order, up to the first that fails, and
// returns the length of the reply. See subn_set_opa_aggregate in hfi1, which
// stops at an invalid field too, but does not mark its segment as we do.
func (a *Agent) serveAggregate(r *request, room []byte, received int) (int, error) {
	count := int(uint8(r.modifier))
	if count == 0 || count > maxSegments {
		return 0, errModifier
	}
	// Even a Busy reply must show which segments have applied.
	r.keepData = true
	var accessChanger *stl.Segment
	end := 0
	for range count {
		start := end + len(stl.Segment{})
		if start > received {
			return received, errTruncated
		}
		segment := (*stl.Segment)(room[end:])
		end = start + segmentWordSize*int(segment.Words())
		if end > len(room) {
			segment.SetFailed(true)
			return received, errSegmentLength
		}
		err := a.serveSegment(r, segment, room[start:end], received-start)
		if r.changedAccess && accessChanger == nil {
			accessChanger = segment
		}
		if err == nil {
			continue
		}
		// Busy takes back a new key or LID, so the segment that set it has failed after all.
		if accessChanger != nil && asRefusal(err) == nil {
			accessChanger.SetFailed(true)
		}
		return max(end, received), err
	}
	return end, nil
}

// serveSegment serves one attribute of an Aggregate, and sets or clears its error bit.
func (a *Agent) serveSegment(r *request, segment *stl.Segment, room []byte, received int) error {
	r.id = segment.AttributeID()
	r.modifier = segment.Modifier()
	length := 0
	err := a.injectedFault(r)
	if err == nil {
		length, err = a.serveSized(r, a.find(r), room, received)
	}
	r.vendorName = "" // the report is of the Aggregate
	clear(room[length:])
	segment.SetFailed(err != nil)
	return err
}
