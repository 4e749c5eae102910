package verify

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/result"
)

func checkLIDs(subnets []*subnet) *result.LIDs {
	report := new(result.LIDs)
	var found findings
	for _, s := range subnets {
		owners := map[attrs.LID]*port{}
		for _, end := range s.ends {
			checkOwnLID(end, &found)
			claimLIDs(end, owners, &found)
		}
		report.EndPorts += len(s.ends)
		report.LIDs += len(owners)
	}
	report.Verdict = found.verdict()
	return report
}

func checkOwnLID(end *port, found *findings) {
	invalid := fault{kind: result.LIDInvalid, at: end}
	switch {
	case end.lid == 0:
		found.addText(fault{kind: result.LIDMissing, at: end}, fmt.Sprintf("%v has no LID", end))
	case !end.lid.IsUnicast():
		found.addText(invalid, fmt.Sprintf("%v has LID %#x, which is not a unicast LID", end, uint32(end.lid)))
	case int(end.lid)%end.lidCount() != 0:
		found.addText(invalid, fmt.Sprintf("%v has LID %d, and LMC %d needs a multiple of %d", end, end.lid, end.lmc, end.lidCount()))
	}
}

func claimLIDs(end *port, owners map[attrs.LID]*port, found *findings) {
	for lid := range end.lids {
		first := owners[lid]
		if first == nil {
			owners[lid] = end
			continue
		}
		kind := result.LIDOverlapping
		text := fmt.Sprintf("%v (LID %d, LMC %d) and %v (LID %d, LMC %d) both answer to LID %d",
			first, first.lid, first.lmc, end, end.lid, end.lmc, lid)
		if first.lid == end.lid {
			kind = result.LIDDoubled
			text = fmt.Sprintf("%v and %v both have LID %d", first, end, end.lid)
		}
		found.add(fault{kind: kind, at: end}, 0, func() result.Finding {
			return result.Finding{Text: text, From: &first.name, To: &end.name, LID: lid}
		})
	}
}
