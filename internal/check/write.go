package check

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

var writingChecks = slices.Concat(setChecks, tableSetChecks, stateChecks, mkeyChecks, trapChecks)

// WriteOptions are the settings of Write.
type WriteOptions struct {
	// Journal is the file for the old values. It must not exist, and is removed
	// once they are back.
	Journal string
	// Announce is told what will be disturbed, before the first Set.
	Announce func(string)
}

// writer holds what the checks that write have in common.
type writer struct {
	journal *journal
	testKey attrs.MKey
	key     attrs.MKey // which the target has now
	// manager is the port of a running subnet manager, or nil.
	manager *survey.Port
	spare   *survey.Port // whose link may be taken down, or nil
	// takesAnyPhysState marks an agent that might never bring a disabled link back.
	takesAnyPhysState bool
}

// Write runs every check on one end port's agent. Each that writes is followed by
// putting the old values back, also when ctx ends.
func Write(ctx context.Context, client *madclient.Client, fabric *survey.Fabric, target *survey.Port, options WriteOptions) (*Report, error) {
	if fabric.OmniPath {
		return nil, errors.New("Omni-Path has only the checks that read") //nolint:staticcheck // a proper name
	}
	s := newSubject(ctx, client, fabric, target)
	report := newReport(1)
	report.addChecks(readingChecks)
	report.addChecks(writingChecks)
	record := report.recorder(0, s)
	if err := s.runAll(readingChecks, record); err != nil {
		return nil, err
	}

	w := &writer{
		testKey: newTestKey(),
		key:     client.Options().MKey,
		manager: findManager(fabric),
		spare:   findSpareLink(s),
	}
	var err error
	w.journal, err = createJournal(options.Journal, w.key, w.testKey)
	if err != nil {
		return nil, err
	}
	s.writer = w
	options.Announce(s.announcement(options.Journal))

	err = s.runWriting(record)
	if len(w.journal.values) > 0 {
		_ = w.journal.file.Close()
		return nil, fmt.Errorf("%w\nThe old values are in %s: try smad check --undo %[2]s", err, options.Journal)
	}
	report.finish()
	return report, errors.Join(err, w.journal.remove())
}

func newTestKey() attrs.MKey {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it cannot fail
	// The top bit keeps it and its near misses from being 0, which is no key.
	return attrs.MKey(binary.BigEndian.Uint64(random[:]) | 1<<63)
}

func findManager(fabric *survey.Fabric) *survey.Port {
	for _, port := range fabric.EndPorts() {
		if port.CapMask&attrs.CapIsSM != 0 {
			return port
		}
	}
	return nil
}

func (s *subject) announcement(journal string) string {
	w := s.writer
	lines := []string{
		fmt.Sprintf("Writing to %v at route %v. For a few seconds this will:", s.node, s.route),
		"  change its port settings, a weight of VL arbitration, the VL of SL 15, and unused entries of its other tables",
		"  lock it with a random M_Key, cause key violations, and take its traps away from the manager",
	}
	if s.needSpareLink() == nil {
		lines = append(lines, fmt.Sprintf("  take the link from port %d to %v down, twice", w.spare.Number, w.spare.Neighbor.Node))
	}
	if w.manager != nil {
		lines = append(lines, fmt.Sprintf("A subnet manager runs on %v. Its sweeps may upset a check, and a check its sweeps.", w.manager.Node))
	}
	lines = append(lines, fmt.Sprintf("All is put back. If this run is killed, smad check --undo %s does that.", journal))
	return strings.Join(lines, "\n")
}

func (s *subject) runWriting(record recorder) error {
	if err := s.tryWriting(s.end); err != nil {
		return fmt.Errorf("the target takes no Set (does it need another M_Key?): %w", err)
	}
	for i := range writingChecks {
		err := s.runOne(&writingChecks[i], record)
		if err := errors.Join(err, s.putBack()); err != nil {
			return err
		}
	}
	return nil
}

// tryWriting sends a Set that changes nothing, to learn whether a port takes our key.
func (s *subject) tryWriting(port *survey.Port) error {
	now, err := s.readPort(port)
	if err != nil {
		return err
	}
	setting := unchanging(now)
	reply, err := s.send(s.client.Set(s.routeTo(port), attrs.IDPortInfo, uint32(port.Number), setting[:]))
	if err != nil {
		return err
	}
	return reply.Err
}

// putBack goes on when the run has been interrupted.
func (s *subject) putBack() error {
	w := s.writer
	oldKey := s.client.Options().MKey
	r := restorer{
		ctx:    context.WithoutCancel(s.ctx),
		client: s.client,
		keys:   slices.Compact([]attrs.MKey{w.key, oldKey}),
		oldKey: oldKey,
	}
	if err := r.restore(w.journal.values); err != nil {
		return err
	}
	w.key = oldKey
	return w.journal.clear()
}

// routeTo returns the way to one of the target's ports, or to the spare link's far end.
func (s *subject) routeTo(port *survey.Port) madclient.Route {
	if port.Node == s.node {
		return s.route
	}
	return s.route.Through(port.Neighbor.Number)
}

// withKey gives a request the key that the target has now.
func (s *subject) withKey(request madclient.Request) madclient.Request {
	request.MAD.SetMKey(s.writer.key)
	return request
}

// edit is a change to one attribute at a port's agent.
type edit struct {
	at       *survey.Port
	id       attrs.ID
	modifier uint32
	remark   string // says what is changed
}

func (s *subject) newEditGet(e edit) madclient.Request {
	return s.withKey(s.client.Get(s.routeTo(e.at), e.id, e.modifier))
}

// prepare returns a Set of the attribute as it is now, to be changed and sent.
// Every such Set starts here, so that none leaves before its old value is on disk.
func (s *subject) prepare(e edit) (madclient.Request, error) {
	now, err := s.read(s.newEditGet(e))
	if err != nil {
		return madclient.Request{}, err
	}
	route := s.routeTo(e.at)
	isThis := func(v oldValue) bool {
		return v.Attribute == e.id && v.Modifier == e.modifier && slices.Equal(v.Route, route)
	}
	if !slices.ContainsFunc(s.writer.journal.values, isThis) {
		old := oldValue{Route: route, Node: uint64(e.at.Node.State.GUID), Attribute: e.id, Modifier: e.modifier, Data: now}
		if err := s.writer.journal.add(old); err != nil {
			return madclient.Request{}, err
		}
	}
	request := s.withKey(s.client.Set(route, e.id, e.modifier, withoutEvents(e.id, now)))
	request.Remark = e.remark
	if e.id == attrs.IDPortInfo {
		*(*attrs.PortInfo)(request.Data()) = unchanging((*attrs.PortInfo)(now))
	}
	return request, nil
}

func portEdit(port *survey.Port, remark string) edit {
	return edit{at: port, id: attrs.IDPortInfo, modifier: uint32(port.Number), remark: remark}
}

func (s *subject) readPort(port *survey.Port) (*attrs.PortInfo, error) {
	data, err := s.read(s.newEditGet(portEdit(port, "")))
	if err != nil {
		return nil, err
	}
	return (*attrs.PortInfo)(data), nil
}

// portSet is a Set of PortInfo that has been sent.
type portSet struct {
	port    *survey.Port
	request madclient.Request
	reply   madclient.Reply
	sent    *attrs.PortInfo
}

// setPort sends a change to PortInfo. It fails the check if no reply comes.
func (s *subject) setPort(port *survey.Port, remark string, change func(*attrs.PortInfo)) (portSet, error) {
	request, err := s.prepare(portEdit(port, remark))
	if err != nil {
		return portSet{}, err
	}
	set := portSet{port: port, request: request, sent: (*attrs.PortInfo)(request.Data())}
	change(set.sent)
	set.reply, err = s.send(request)
	if err == nil && set.reply.Err != nil {
		err = fail(request, "an answer", "%v", set.reply.Err)
	}
	return set, err
}

// mustSetPort is setPort for a valid change.
func (s *subject) mustSetPort(port *survey.Port, remark string, change func(*attrs.PortInfo)) (portSet, error) {
	set, err := s.setPort(port, remark, change)
	if err != nil {
		return set, err
	}
	// A LID of 0 is an invalid field, and giving the port another could not be undone.
	lacksLID := port == port.Node.EndPort(port.Number) && (set.sent.LID() == 0 || set.sent.MasterSMLID() == 0)
	if lacksLID && set.reply.MAD.Status() == attrs.StatusInvalidField {
		return set, nil
	}
	if failure := set.reply.Failure(); failure != nil {
		return set, fail(set.request, "status 0", "%v", failure)
	}
	return set, nil
}
