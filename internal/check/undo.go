package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
)

// Real links take seconds to train, and some at NDR most of a minute.
const (
	trainingPatience = 90 * time.Second
	pollInterval     = 20 * time.Millisecond
)

// Undo puts back what a killed run had changed, and removes its journal. It calls
// connect with a key that the local port will take, and only if there is work.
func Undo(ctx context.Context, path string, connect func(attrs.MKey) (*madclient.Client, error)) (values int, err error) {
	header, old, err := readJournal(path)
	if err != nil {
		return 0, err
	}
	if len(old) > 0 {
		keys := []attrs.MKey{attrs.MKey(header.TestKey), attrs.MKey(header.MKey)}
		client, err := connect(keys[1])
		if errors.Is(err, madclient.ErrNoReply) { // the local port was the target
			client, err = connect(keys[0])
		}
		if err != nil {
			return 0, err
		}
		defer client.Close()
		r := restorer{ctx: ctx, client: client, keys: keys, oldKey: keys[1]}
		if err := r.restore(old); err != nil {
			return 0, err
		}
	}
	return len(old), os.Remove(path)
}

// restorer puts old values back. It judges by reading back and never by a status,
// since it deals with an agent that may be wrong.
type restorer struct {
	ctx    context.Context
	client *madclient.Client
	keys   []attrs.MKey // that a port may have now, the likeliest first
	oldKey attrs.MKey
}

// restore takes the values in the order of their changes, in which the key comes
// first and a link before what lies behind it.
func (r *restorer) restore(values []oldValue) error {
	for _, value := range values {
		if err := r.restoreSettings(value); err != nil {
			return fmt.Errorf("put back %v with modifier %#x at route %v: %w", value.Attribute, value.Modifier, value.Route, err)
		}
	}
	// As a manager does, arm both ends of a link before either goes Active.
	for _, state := range []attrs.PortState{attrs.Armed, attrs.Active} {
		for _, value := range values {
			if err := r.raise(value, state); err != nil {
				return fmt.Errorf("bring port %d at route %v back to %v: %w", value.Modifier, value.Route, state, err)
			}
		}
	}
	return nil
}

// do tries a request with each key.
func (r *restorer) do(request madclient.Request) madclient.Reply {
	var reply madclient.Reply
	for _, key := range r.keys {
		request.MAD.SetMKey(key)
		reply = r.client.Do(r.ctx, request)
		if !errors.Is(reply.Err, madclient.ErrNoReply) {
			break
		}
	}
	return reply
}

func (r *restorer) get(route madclient.Route, id attrs.ID, modifier uint32) ([]byte, error) {
	reply := r.do(r.client.Get(route, id, modifier))
	if err := reply.Failure(); err != nil {
		return nil, err
	}
	return reply.Data(), nil
}

func (r *restorer) current(value oldValue) ([]byte, error) {
	return r.get(value.Route, value.Attribute, value.Modifier)
}

func (r *restorer) set(value oldValue, data []byte) error {
	return r.do(r.client.Set(value.Route, value.Attribute, value.Modifier, data)).Err
}

func (r *restorer) restoreSettings(value oldValue) error {
	info, err := r.get(value.Route, attrs.IDNodeInfo, 0)
	if err != nil {
		return err
	}
	if guid := (*attrs.NodeInfo)(info).NodeGUID(); guid != attrs.GUID(value.Node) {
		return fmt.Errorf("the node there is %v, not %v; use the same adapter and port as before", guid, attrs.GUID(value.Node))
	}
	now, err := r.current(value)
	if err != nil {
		return err
	}
	if value.Attribute == attrs.IDPortInfo {
		return r.restorePort(value, (*attrs.PortInfo)(now))
	}

	old := withoutEvents(value.Attribute, value.Data)
	if slices.Equal(withoutEvents(value.Attribute, now), old) {
		return nil
	}
	if err := r.set(value, old); err != nil {
		return err
	}
	now, err = r.current(value)
	if err == nil && !slices.Equal(withoutEvents(value.Attribute, now), old) {
		return errors.New("it reads back otherwise")
	}
	return err
}

// withoutEvents clears PortStateChange, which a Set would take from the manager.
func withoutEvents(id attrs.ID, data []byte) []byte {
	data = slices.Clone(data)
	if id == attrs.IDSwitchInfo {
		(*attrs.SwitchInfo)(data).SetPortStateChange(false)
	}
	return data
}

func (r *restorer) restorePort(value oldValue, now *attrs.PortInfo) error {
	old := (*attrs.PortInfo)(value.Data)
	setting := unchanging(old)
	// A count can only be cleared or left alone.
	setting.SetPKeyViolations(now.PKeyViolations())
	setting.SetQKeyViolations(now.QKeyViolations())

	// Only a spare link's state is ever changed, and never the way here.
	isSpare := value.Modifier != 0 && value.Modifier != uint32(old.LocalPortNum())
	switch {
	case !isSpare:
	case now.PhysState() == attrs.Disabled:
		setting.SetPhysState(attrs.Polling)
	case now.PortState() > old.PortState():
		setting.SetPortState(attrs.Down)
	}
	if err := r.set(value, setting[:]); err != nil {
		return err
	}
	r.keys = []attrs.MKey{r.oldKey}

	now, err := r.await(value, func(p *attrs.PortInfo) bool {
		return p.PortState() >= min(old.PortState(), attrs.Init) && p.PortState() <= old.PortState()
	})
	if err != nil {
		return err
	}
	if settingsOf(now) != settingsOf(old) {
		return errors.New("it reads back otherwise")
	}
	return nil
}

// raise takes a port one step up, if it was at least that far.
func (r *restorer) raise(value oldValue, state attrs.PortState) error {
	if value.Attribute != attrs.IDPortInfo || (*attrs.PortInfo)(value.Data).PortState() < state {
		return nil
	}
	data, err := r.current(value)
	if err != nil {
		return err
	}
	now := (*attrs.PortInfo)(data)
	if now.PortState() >= state {
		return nil
	}
	setting := unchanging(now)
	setting.SetPortState(state)
	if err := r.set(value, setting[:]); err != nil {
		return err
	}
	_, err = r.await(value, func(p *attrs.PortInfo) bool { return p.PortState() >= state })
	return err
}

func (r *restorer) await(value oldValue, isThere func(*attrs.PortInfo) bool) (*attrs.PortInfo, error) {
	var now *attrs.PortInfo
	arrived, err := poll(r.ctx, trainingPatience, func() (bool, error) {
		data, err := r.current(value)
		if err != nil {
			return false, err
		}
		now = (*attrs.PortInfo)(data)
		return isThere(now), nil
	})
	if err == nil && !arrived {
		err = fmt.Errorf("it stays %v/%v", now.PortState(), now.PhysState())
	}
	return now, err
}

// poll reports whether a condition came true in time.
func poll(ctx context.Context, patience time.Duration, condition func() (bool, error)) (bool, error) {
	deadline := time.Now().Add(patience)
	for {
		isLast := time.Now().After(deadline)
		isTrue, err := condition()
		if isTrue || isLast || err != nil {
			return isTrue, err
		}
		if err := pause(ctx, pollInterval); err != nil {
			return false, err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// unchanging returns a Set that leaves a port as it was read: each field that has
// a code for "no change" gets it.
func unchanging(read *attrs.PortInfo) attrs.PortInfo {
	p := *read
	p.SetPortState(0)
	p.SetPhysState(0)
	p.SetLinkDownDefaultState(0)
	p.SetLinkWidthEnabled(0)
	p.SetLinkSpeedEnabled(0)
	p.SetLinkSpeedExtEnabled(0)
	p.SetLinkSpeedExtEnabled2(0)
	p.SetClientReregister(false)
	return p
}

// settingsOf drops the fields of PortInfo that move by themselves.
func settingsOf(read *attrs.PortInfo) attrs.PortInfo {
	p := *read
	p.SetPortState(0)
	p.SetPhysState(0)
	p.SetCapabilityMask(p.CapabilityMask() &^ attrs.CapIsSM)
	p.SetDiagCode(0)
	p.SetLinkWidthActive(0)
	p.SetLinkSpeedActive(0)
	p.SetLinkSpeedExtActive(0)
	p.SetLinkSpeedExtActive2(0)
	p.SetLinkRoundTripLatency(0)
	p.SetClientReregister(false)
	p.SetMKeyViolations(0)
	p.SetPKeyViolations(0)
	p.SetQKeyViolations(0)
	return p
}
