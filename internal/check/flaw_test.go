package check_test

import (
	"cmp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/internal/check"
	"github.com/smad/smad/testbench"
)

const (
	portCounters         attrs.ID = 0x12
	portCountersExtended attrs.ID = 0x1d
	portSelect                    = 64 + 1
)

func isSMP(m attrs.MAD, method attrs.Method, id attrs.ID) bool {
	return m.Class().IsSMP() && m.Method() == method && m.AttributeID() == id
}

func isAtSwitch(m attrs.MAD) bool { return m.IsDirected() && m.HopCount() == 1 }

// answering changes the replies to the requests that match.
func answering(match func(sent attrs.MAD) bool, change func(reply attrs.MAD)) flaw {
	return flaw{reply: func(sent, reply attrs.MAD) bool {
		if match(sent) {
			change(reply)
		}
		return true
	}}
}

// asking changes the requests that match.
func asking(match func(attrs.MAD) bool, change func(attrs.MAD)) flaw {
	return flaw{request: func(m attrs.MAD) bool {
		if match(m) {
			change(m)
		}
		return true
	}}
}

// remote matches the SMPs about an attribute, but for the local port's.
func remote(id attrs.ID) func(attrs.MAD) bool {
	return func(m attrs.MAD) bool { return m.IsDirected() && m.HopCount() > 0 && m.AttributeID() == id }
}

func performance(id attrs.ID) func(attrs.MAD) bool {
	return func(m attrs.MAD) bool { return m.Class() == attrs.ClassPerformance && m.AttributeID() == id }
}

func refuse(reply attrs.MAD) { reply.SetStatus(attrs.StatusUnsupportedAttribute) }

func refusing(id attrs.ID) flaw { return answering(remote(id), refuse) }

// accepting hides every refusal with this status.
func accepting(status attrs.Status) flaw {
	return flaw{reply: func(_, reply attrs.MAD) bool {
		if reply.Status() == status {
			reply.SetStatus(attrs.StatusOK)
		}
		return true
	}}
}

func nodeInfo(change func(*attrs.NodeInfo)) flaw {
	return answering(remote(attrs.IDNodeInfo), func(reply attrs.MAD) { change((*attrs.NodeInfo)(reply.Data())) })
}

// portInfo changes what the switch says of its ports.
func portInfo(change func(*attrs.PortInfo)) flaw {
	match := func(m attrs.MAD) bool { return isAtSwitch(m) && m.AttributeID() == attrs.IDPortInfo }
	return answering(match, func(reply attrs.MAD) { change((*attrs.PortInfo)(reply.Data())) })
}

func claiming(bits attrs.CapMask, bits2 attrs.CapMask2, id attrs.ID) flaw {
	claim := portInfo(func(p *attrs.PortInfo) {
		p.SetCapabilityMask(p.CapabilityMask() | bits | attrs.CapMask2Valid)
		p.SetCapabilityMask2(p.CapabilityMask2() | bits2)
	})
	return flaw{reply: func(sent, reply attrs.MAD) bool {
		return claim.reply(sent, reply) && refusing(id).reply(sent, reply)
	}}
}

// forgetting takes a Set for a Get.
func forgetting(id attrs.ID) flaw {
	match := func(m attrs.MAD) bool { return isSMP(m, attrs.MethodSet, id) }
	return asking(match, func(m attrs.MAD) { m.SetMethod(attrs.MethodGet) })
}

// setting changes each Set of PortInfo on its way in.
func setting(change func(*attrs.PortInfo)) flaw {
	match := func(m attrs.MAD) bool { return isSMP(m, attrs.MethodSet, attrs.IDPortInfo) }
	return asking(match, func(m attrs.MAD) { change((*attrs.PortInfo)(m.Data())) })
}

// storing shows the value of the last Set of a port, valid or not.
func storing[Value any](get func(*attrs.PortInfo) Value, put func(*attrs.PortInfo, Value)) flaw {
	stored := map[uint32]Value{}
	return flaw{reply: func(sent, reply attrs.MAD) bool {
		if !isAtSwitch(sent) || sent.AttributeID() != attrs.IDPortInfo {
			return true
		}
		if sent.Method() == attrs.MethodSet {
			stored[sent.Modifier()] = get((*attrs.PortInfo)(sent.Data()))
		}
		if value, exists := stored[sent.Modifier()]; exists {
			put((*attrs.PortInfo)(reply.Data()), value)
		}
		return true
	}}
}

// isTestKey is true of the random key and of its near miss, which is the wrong one.
func isTestKey(key attrs.MKey) bool { return key>>63 == 1 }

// takingAnyKey corrects the key of the requests that match.
func takingAnyKey(match func(attrs.MAD) bool) flaw {
	var key attrs.MKey
	return flaw{request: func(m attrs.MAD) bool {
		if isTestKey(m.MKey()) && match(m) {
			m.SetMKey(key)
		}
		if isSMP(m, attrs.MethodSet, attrs.IDPortInfo) && !isTestKey(m.MKey()) {
			key = (*attrs.PortInfo)(m.Data()).MKey()
		}
		return true
	}}
}

func withMethod(method attrs.Method) func(attrs.MAD) bool {
	return func(m attrs.MAD) bool { return m.Method() == method }
}

func mistakingLevel(asked, taken uint8) flaw {
	return setting(func(p *attrs.PortInfo) {
		if isTestKey(p.MKey()) && p.MKeyProtectBits() == asked {
			p.SetMKeyProtectBits(taken)
		}
	})
}

func sendingTrapsOnce() flaw {
	seen := map[uint64]bool{}
	return flaw{trap: func(m attrs.MAD) bool {
		isNew := !seen[m.TID()]
		seen[m.TID()] = true
		return isNew
	}}
}

// neverStoppingTheLease shows level 0 a second after each lock.
func neverStoppingTheLease() flaw {
	var locked time.Time
	return flaw{reply: func(sent, reply attrs.MAD) bool {
		if sent.AttributeID() != attrs.IDPortInfo || !sent.Class().IsSMP() {
			return true
		}
		info := (*attrs.PortInfo)(reply.Data())
		if sent.Method() == attrs.MethodSet {
			locked = time.Now()
		}
		if info.MKeyLeasePeriod() == 1 && time.Since(locked) > time.Second {
			info.SetMKeyProtectBits(0)
		}
		return true
	}}
}

// wrongAgent is a fault, and what a check must make of it.
type wrongAgent struct {
	flaw    flaw
	console string // a command for the bench, in place of a flaw
	want    check.Outcome
	// target, for a check that writes, is the switch unless it is given.
	target   string
	omniPath bool
}

func failsOn(f flaw) wrongAgent { return wrongAgent{flaw: f, want: check.Fail} }

func warnsOf(f flaw) wrongAgent { return wrongAgent{flaw: f, want: check.Warn} }

func wrongAgents() map[string]wrongAgent {
	invalid := attrs.StatusInvalidField
	return map[string]wrongAgent{
		"node.info":        failsOn(nodeInfo(func(n *attrs.NodeInfo) { n.SetClassVersion(2) })),
		"node.description": failsOn(refusing(attrs.IDNodeDescription)),
		"switch.info":      {console: `Status "S" SwitchInfo 0xc`, want: check.Fail},
		"link.neighbor":    {console: `Mute "B" on`, want: check.Fail},
		"link.unique-guid": failsOn(nodeInfo(func(n *attrs.NodeInfo) { n.SetNodeGUID(7) })),

		"port.info":       failsOn(portInfo(func(p *attrs.PortInfo) { p.SetLocalPortNum(3) })),
		"port.states":     failsOn(portInfo(func(p *attrs.PortInfo) { p.SetPortState(max(p.PortState(), attrs.Init)) })),
		"port.rate":       failsOn(portInfo(func(p *attrs.PortInfo) { p.SetLinkWidthActive(attrs.Width12x) })),
		"port.mtu":        failsOn(portInfo(func(p *attrs.PortInfo) { p.SetMTUCap(0) })),
		"port.vls":        failsOn(portInfo(func(p *attrs.PortInfo) { p.SetVLCap(0) })),
		"port.lid":        failsOn(portInfo(func(p *attrs.PortInfo) { p.SetMasterSMLID(0xc001) })),
		"link.ends-agree": failsOn(portInfo(func(p *attrs.PortInfo) { p.SetLinkWidthActive(attrs.Width1x) })),
		"link.neighbor-identity": {omniPath: true, want: check.Fail, flaw: answering(remote(attrs.IDPortInfo), func(reply attrs.MAD) {
			if reply.Status() == attrs.StatusOK {
				(*stl.PortInfo)(reply.Data()).SetNeighborPortNum(4)
			}
		})},

		"table.guids":            failsOn(answering(remote(attrs.IDGUIDInfo), func(reply attrs.MAD) { clear(reply.Data()) })),
		"table.pkeys":            failsOn(refusing(attrs.IDPKeyTable)),
		"table.arbitration":      failsOn(refusing(attrs.IDVLArbitrationTable)),
		"table.linear":           failsOn(refusing(attrs.IDLinearForwardingTable)),
		"table.multicast":        failsOn(refusing(attrs.IDMulticastForwardingTable)),
		"table.service-channels": {omniPath: true, want: check.Fail, flaw: refusing(stl.IDSCtoVLnt)},

		"capability.sl-mapping":         failsOn(claiming(attrs.CapSLMapping, 0, attrs.IDSLtoVLTable)),
		"capability.led":                failsOn(claiming(attrs.CapLedInfo, 0, attrs.IDLedInfo)),
		"capability.notice":             failsOn(claiming(attrs.CapNotice, 0, attrs.IDNotice)),
		"capability.port-info-extended": failsOn(claiming(0, attrs.Cap2PortInfoExtended, attrs.IDPortInfoExtended)),
		"capability.hierarchy":          failsOn(claiming(attrs.CapHierarchyInfo, 0, attrs.IDHierarchyInfo)),
		"capability.manager":            failsOn(claiming(attrs.CapIsSM, 0, attrs.IDSMInfo)),
		"capability.speeds":             warnsOf(portInfo(func(p *attrs.PortInfo) { p.SetLinkWidthSupported(p.LinkWidthSupported() | attrs.Width2x) })),

		"status.version":          failsOn(accepting(attrs.StatusBadVersion)),
		"status.method":           failsOn(accepting(attrs.StatusUnsupportedMethod)),
		"status.attribute":        failsOn(flaw{request: func(m attrs.MAD) bool { return m.AttributeID() != 0x777 }}),
		"status.switch-attribute": failsOn(accepting(attrs.StatusUnsupportedAttribute)),
		"status.node-modifier":    warnsOf(accepting(invalid)),
		"status.port":             failsOn(accepting(invalid)),
		"status.pkey-block":       failsOn(accepting(invalid)),
		"status.linear-block":     warnsOf(accepting(invalid)),

		"reply.header": failsOn(answering(remote(attrs.IDPortInfo), func(reply attrs.MAD) { reply.SetModifier(0) })),
		"reply.by-lid": failsOn(answering(
			func(m attrs.MAD) bool { return m.Class() == attrs.ClassSubnRouted },
			func(reply attrs.MAD) { (*attrs.NodeInfo)(reply.Data()).SetPortGUID(7) })),
		"reply.time": {console: `Delay "B" 500ms`, want: check.Fail},

		"performance.class":     failsOn(flaw{request: func(m attrs.MAD) bool { return m.Class().IsSMP() }}),
		"performance.counters":  failsOn(answering(performance(portCounters), func(reply attrs.MAD) { reply[portSelect] = 3 })),
		"performance.port":      failsOn(accepting(invalid)),
		"performance.extended":  failsOn(answering(performance(portCountersExtended), refuse)),
		"performance.all-ports": failsOn(answering(func(m attrs.MAD) bool { return performance(portCounters)(m) && m[portSelect] == 0xff }, refuse)),

		"set.read-only-attribute": failsOn(forgetting(attrs.IDNodeInfo)),
		"set.end-port":            failsOn(forgetting(attrs.IDPortInfo)),
		"set.link-port":           failsOn(forgetting(attrs.IDPortInfo)),
		"set.read-only-fields":    failsOn(storing((*attrs.PortInfo).GUIDCap, (*attrs.PortInfo).SetGUIDCap)),
		"set.invalid-vls":         failsOn(storing((*attrs.PortInfo).OperationalVLs, (*attrs.PortInfo).SetOperationalVLs)),
		"set.invalid-lid":         failsOn(storing((*attrs.PortInfo).LID, (*attrs.PortInfo).SetLID)),
		"set.valid-beside-invalid": warnsOf(asking(
			func(m attrs.MAD) bool {
				return isSMP(m, attrs.MethodSet, attrs.IDPortInfo) && (*attrs.PortInfo)(m.Data()).OperationalVLs() == 15
			},
			func(m attrs.MAD) { m.SetMethod(attrs.MethodGet) })),
		"set.switch":      failsOn(forgetting(attrs.IDSwitchInfo)),
		"set.pkeys":       failsOn(forgetting(attrs.IDPKeyTable)),
		"set.guids":       {target: theAdapter, want: check.Fail, flaw: forgetting(attrs.IDGUIDInfo)},
		"set.sl-to-vl":    failsOn(forgetting(attrs.IDSLtoVLTable)),
		"set.arbitration": failsOn(forgetting(attrs.IDVLArbitrationTable)),
		"set.linear":      failsOn(forgetting(attrs.IDLinearForwardingTable)),
		"set.multicast":   failsOn(forgetting(attrs.IDMulticastForwardingTable)),

		"state.refuses-init":    warnsOf(accepting(invalid)),
		"state.refuses-link-up": warnsOf(accepting(invalid)),
		"state.cycle": failsOn(setting(func(p *attrs.PortInfo) {
			if p.PortState() == attrs.Down {
				p.SetPortState(0)
			}
		})),
		"state.disable": failsOn(setting(func(p *attrs.PortInfo) {
			if p.PhysState() == attrs.Disabled {
				p.SetPhysState(attrs.Polling)
			}
		})),

		"mkey.enforced": failsOn(takingAnyKey(withMethod(attrs.MethodSet))),
		"mkey.level-0":  failsOn(mistakingLevel(0, 1)),
		"mkey.level-1":  failsOn(mistakingLevel(1, 0)),
		"mkey.level-2":  failsOn(mistakingLevel(2, 1)),
		"mkey.level-3":  failsOn(mistakingLevel(3, 1)),
		"mkey.counter":  failsOn(portInfo(func(p *attrs.PortInfo) { p.SetMKeyViolations(0) })),
		"mkey.lease-expires": failsOn(setting(func(p *attrs.PortInfo) {
			if isTestKey(p.MKey()) {
				p.SetMKeyLeasePeriod(0)
			}
		})),
		"mkey.lease-stops": failsOn(neverStoppingTheLease()),

		"trap.sent":              failsOn(flaw{trap: func(attrs.MAD) bool { return false }}),
		"trap.resent":            warnsOf(sendingTrapsOnce()),
		"trap.repressed":         failsOn(flaw{request: func(m attrs.MAD) bool { return m.Method() != attrs.MethodTrapRepress }}),
		"trap.repress-needs-key": failsOn(takingAnyKey(withMethod(attrs.MethodTrapRepress))),
	}
}

func writes(name string) bool {
	group, _, _ := strings.Cut(name, ".")
	return group == "set" || group == "state" || group == "mkey" || group == "trap"
}

func TestEachCheckFindsAWrongAgent(t *testing.T) {
	for name, wrong := range wrongAgents() {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, topology, testbench.Options{OmniPath: wrong.omniPath}).up()
				if wrong.console != "" {
					if err := r.Run(wrong.console, nil); err != nil {
						t.Fatal(err)
					}
				}
				options := run{flaw: wrong.flaw}
				if writes(name) {
					options.target = cmp.Or(wrong.target, theSwitch)
				}
				report := r.check(options)
				if got := outcome(report, name); got != wrong.want {
					t.Errorf("got %s, want %s:\n%s", got, wrong.want, text(report))
				}
			})
		})
	}
}

func TestEachCheckPassesAGoodAgentAndHasAWrongOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		infiniBand := newRig(t, topology, testbench.Options{}).up()
		omniPath := newRig(t, topology, testbench.Options{OmniPath: true}).up()
		reports := []*check.Report{
			infiniBand.check(run{target: theSwitch}),
			infiniBand.check(run{target: theAdapter}),
			omniPath.check(run{}),
		}
		wrong := wrongAgents()
		passed := map[string]bool{}
		for _, report := range reports {
			wantClean(t, report)
			for _, tally := range report.Checks {
				passed[tally.Name] = passed[tally.Name] || tally.Outcome == check.Pass
			}
		}
		for name, hasPassed := range passed {
			if _, exists := wrong[name]; !exists || !hasPassed {
				t.Errorf("%s has a wrong agent: %v; has passed: %v", name, exists, hasPassed)
			}
		}
		if len(passed) != len(wrong) {
			t.Errorf("%d checks ran, and %d have a wrong agent", len(passed), len(wrong))
		}
	})
}
