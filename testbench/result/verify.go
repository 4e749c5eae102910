package result

import "github.com/smad/smad/attrs"

// Verify is the answer of Verify. A check that was not asked for is nil.
type Verify struct {
	OK bool `json:"ok"`
	// CutOff has the end ports that no cable joins to a manager's part of the
	// fabric. They are not judged.
	CutOff []Port `json:"cut_off,omitempty"`
	// OpenEnds has the ports whose links lead to what the bench does not hold:
	// an uplink, or a node that a snapshot could not read. That is not judged either.
	OpenEnds []Port `json:"open_ends,omitempty"`

	LIDs        *LIDs        `json:"lids,omitempty"`
	Unicast     *Unicast     `json:"unicast,omitempty"`
	CreditLoops *CreditLoops `json:"credit_loops,omitempty"`
	Multicast   *Multicast   `json:"multicast,omitempty"`
	Partitions  *Partitions  `json:"partitions,omitempty"`
}

// Verdict is what every check has.
type Verdict struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings,omitempty"`
	// Omitted counts the findings beyond those listed.
	Omitted int `json:"omitted,omitempty"`
}

// Finding is one fault, with one route that shows it. Fields that do not apply are empty.
type Finding struct {
	Kind FindingKind `json:"kind"`
	Text string      `json:"text"`
	// At is where to look: a port, or port 0 for a switch's tables.
	At   Port      `json:"at"`
	From *Port     `json:"from,omitempty"`
	To   *Port     `json:"to,omitempty"`
	LID  attrs.LID `json:"lid,omitempty"`
	// Routes is how many routes have this fault at this place.
	Routes int64 `json:"routes,omitempty"`
}

// FindingKind is a kind of fault.
type FindingKind string

// The kinds of fault.
const (
	LIDMissing     FindingKind = "lid-missing"
	LIDDoubled     FindingKind = "lid-doubled"
	LIDOverlapping FindingKind = "lid-overlapping"
	LIDInvalid     FindingKind = "lid-invalid"

	BlackHole   FindingKind = "black-hole" // a table has no entry
	LinkDown    FindingKind = "link-down"  // a route uses a link that is not Active
	RoutingLoop FindingKind = "routing-loop"
	WrongHost   FindingKind = "wrong-host"

	CreditLoop FindingKind = "credit-loop"
	NoVL       FindingKind = "no-vl"   // a path's SL maps to no VL that is in operation
	NoPath     FindingKind = "no-path" // the SA has none for hosts that share a partition

	MemberMissed FindingKind = "member-missed"
	CopiedTwice  FindingKind = "copied-twice"

	PKeyBlocked     FindingKind = "pkey-blocked"
	NoPKeyToManager FindingKind = "no-pkey-to-manager"

	// These keep a check from seeing all that it must.
	SAFailed     FindingKind = "sa-failed"
	RoutesBroken FindingKind = "routes-broken" // the unicast check fails
	TableUnknown FindingKind = "table-unknown" // the fabric's file lacks it
)

// LIDs is the check that no LID is missing, doubled or overlapping.
type LIDs struct {
	Verdict
	EndPorts int `json:"end_ports"`
	LIDs     int `json:"lids"`
}

// Unicast is the check of the routes from every end port to every LID of every other.
type Unicast struct {
	Verdict
	Routes int64 `json:"routes"`
	Failed int64 `json:"failed"`
	// Unrouted counts the routes from a switch to a switch that have no table
	// entry. Engines that forbid turns leave those out, so they are no failure
	// unless one end has the manager.
	Unrouted int64 `json:"unrouted_between_switches"`

	// The rest counts only routes that arrive, from a host to a host.
	Hops []HopCount `json:"hops"`
	// Longer is how many take more hops than the cables need, and Detour the worst of them.
	Longer int64   `json:"longer_than_shortest"`
	Detour *Detour `json:"detour,omitempty"`
	// Links has each direction of each cable between switches.
	Links []LinkLoad `json:"links"`
}

// HopCount says how many routes cross a number of cables.
type HopCount struct {
	Hops   int   `json:"hops"`
	Routes int64 `json:"routes"`
	// Shortest is how many would, if every route were a shortest one.
	Shortest int64 `json:"shortest"`
}

// Detour is a route that is longer than it need be.
type Detour struct {
	From     Port      `json:"from"`
	To       Port      `json:"to"`
	LID      attrs.LID `json:"lid"`
	Hops     int       `json:"hops"`
	Shortest int       `json:"shortest"`
}

// LinkLoad is the number of routes that cross a cable in one direction.
type LinkLoad struct {
	Hop
	Routes int64 `json:"routes"`
}

// CreditLoops is the check that the paths between hosts cannot deadlock.
type CreditLoops struct {
	Verdict
	SLSource SLSource `json:"sl_source"`
	SLs      []int    `json:"sls"` // that some path uses
	// NoPath counts the pairs for which the SA has no path.
	NoPath       int64 `json:"no_path,omitempty"`
	Channels     int   `json:"channels"`
	Dependencies int   `json:"dependencies"`
	// Cycle is one loop: each channel waits for the next, and the last for the first.
	Cycle []Channel `json:"cycle,omitempty"`
}

// SLSource says where the paths' SLs came from.
type SLSource string

// The sources of SLs.
const (
	SLFromSA  SLSource = "sa"
	SLStated  SLSource = "stated"
	SLAssumed SLSource = "assumed" // no SA answered, so every path has SL 0
)

// Channel is one VL of a cable in one direction, with a path that goes from it
// to the next channel of a cycle.
type Channel struct {
	Hop
	VL   uint8     `json:"vl"`
	From Port      `json:"from"`
	To   Port      `json:"to"`
	LID  attrs.LID `json:"lid"`
	SL   uint8     `json:"sl"`
}

// Multicast is the check that each group reaches each member once.
type Multicast struct {
	Verdict
	Groups []Group `json:"groups"`
}

// Group is a multicast group. Its members are the end ports that the switches
// copy it to, and those that the Join command has joined.
type Group struct {
	MLID    attrs.LID `json:"mlid"`
	Members []Port    `json:"members"`
	Links   []Hop     `json:"links"` // by which switches copy it
}

// Partitions is the check that the switches pass what the end ports' P_Keys allow.
type Partitions struct {
	Verdict
	Partitions []Partition `json:"partitions"`
}

// Partition says who can talk: a full member to any member, a limited one to
// the full ones only.
type Partition struct {
	PKey    attrs.PKey `json:"pkey"` // without the membership bit
	Full    []Port     `json:"full"`
	Limited []Port     `json:"limited"`
	// Blocked counts the routes between members on which a switch drops the key.
	Blocked int64 `json:"blocked"`
}
