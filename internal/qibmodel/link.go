package qibmodel

import (
	"time"

	"github.com/smad/smad/attrs"
)

// The driver gives no figures but waits 10 ms for a state, so these are our choice.
const (
	commandDelay = 5 * time.Millisecond
	trainingStep = time.Millisecond
)

// trainingState is IBCStatusA's LinkTrainingState.
type trainingState uint64

const (
	disabled    trainingState = 0x00
	linkUp      trainingState = 0x01
	pollActive  trainingState = 0x02
	sleepQuiet  trainingState = 0x05
	cfgDebounce trainingState = 0x08
	cfgIdle     trainingState = 0x0b
	txRevLanes  trainingState = 0x0d // missing from the driver's table of physical states
	cfgEnhanced trainingState = 0x10
	cfgUnnamed  trainingState = 0x17 // in that table, with no name
)

var trainingSteps = []trainingState{cfgDebounce, txRevLanes, cfgEnhanced, cfgUnnamed, cfgIdle}

// linkState is IBCStatusA's LinkState.
type linkState uint64

const (
	down linkState = iota
	initialize
	armed
	active
)

// IBCStatusA, and its bit in the port's ErrStatus.
var statusLinkState = bits{lsb: 5, width: 3}

const (
	statusDDR       = 1 << 8
	status4x        = 1 << 9
	statusQDR       = 1 << 29
	ibStatusChanged = 1 << 58
)

// IBCCtrlA.
var (
	flowCtrlPeriod    = bits{lsb: 0, width: 8}
	flowCtrlWaterMark = bits{lsb: 8, width: 8}
	linkInitCmd       = bits{lsb: 16, width: 3}
	linkCmd           = bits{lsb: 19, width: 2}
	maxPktLen         = bits{lsb: 21, width: 11}
	phyErrThreshold   = bits{lsb: 32, width: 4}
	overrunThreshold  = bits{lsb: 36, width: 4}
	numVLane          = bits{lsb: 48, width: 3}
)

const (
	linkEnable           = 1 << 61
	linkDownDefaultSleep = 1 << 62

	initCmdDisable = 1
	initCmdPoll    = 2
	initCmdSleep   = 3

	cmdDown   = 1
	cmdArm    = 2
	cmdActive = 3
)

// IBCCtrlB.
var (
	speedsEnabled = bits{lsb: 2, width: 3} // SDR, DDR and QDR, as in PortInfo
	numChannels   = bits{lsb: 5, width: 2}
	serdesBits    = bits{lsb: 9, width: 7} // the driver never changes these
	dlid          = bits{lsb: 32, width: 16}
	dlidMask      = bits{lsb: 48, width: 16}
)

const (
	enhancedMode = 1 << 0
	maxSpeed     = 1 << 1

	channels1x   = 0
	channels4x   = 1
	channelsBoth = 3

	pcsResets    = 0x7    // in IBPCSConfig
	creditChange = 1 << 4 // in IB_SDTEST_IF_TX
)

// Cable is what a port is plugged into. The chip calls it under its lock, so it
// must neither block nor call back at once.
type Cable interface {
	// Offer says what the port will train to. Any link that was up is lost.
	// The cable answers with LinkUp once both ends agree.
	Offer(phys attrs.PhysState, widths attrs.Width, speeds attrs.Speed)
	// Send transmits a packet, and does not keep it.
	Send(*attrs.Datagram)
}

type link struct {
	training trainingState
	state    linkState
	width    attrs.Width
	speed    attrs.Speed
	credits  credits
	running  bool // out of reset
	// drops tells a delayed step that its link has gone meanwhile.
	drops int
}

// Plug puts a cable into a port.
func (c *Chip) Plug(n attrs.PortNum, cable Cable) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.port(n).cable = cable
	c.port(n).offer()
}

// LinkUp starts training, which ends in Init at this rate.
func (c *Chip) LinkUp(n attrs.PortNum, width attrs.Width, speed attrs.Speed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.port(n)
	if !p.running || !p.isWaiting() {
		return
	}
	p.width = width
	p.speed = speed
	p.train(trainingSteps)
}

// LinkDown tells a port that its partner has gone.
func (c *Chip) LinkDown(n attrs.PortNum) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.port(n)
	if p.training != disabled && !p.isWaiting() {
		p.drop(p.downDefault())
	}
}

func (p *port) isWaiting() bool { return p.training == pollActive || p.training == sleepQuiet }

func (p *port) train(steps []trainingState) {
	if len(steps) == 0 {
		p.show(linkUp, initialize)
		return
	}
	p.show(steps[0], down)
	p.afterOnThisLink(trainingStep, func() { p.train(steps[1:]) })
}

func (p *port) afterOnThisLink(delay time.Duration, step func()) {
	drops := p.drops
	p.chip.after(delay, func() {
		if p.drops == drops {
			step()
		}
	})
}

// show changes IBCStatusA, and reports that.
func (p *port) show(training trainingState, state linkState) {
	p.training = training
	p.state = state
	status := uint64(training) | statusLinkState.with(uint64(state))
	if p.width == attrs.Width4x {
		status |= status4x
	}
	switch p.speed {
	case attrs.DDR:
		status |= statusDDR
	case attrs.QDR:
		status |= statusQDR
	}
	if status == p.get(ibcStatusA) {
		return
	}
	p.set(ibcStatusA, status)
	p.count(IBStatusChangeCnt, 1)
	p.set(portErrStatus, p.get(portErrStatus)|ibStatusChanged)
	p.chip.updateInterrupt()
}

func (p *port) drop(next trainingState) {
	if p.training == linkUp {
		p.count(IBLinkDownedCnt, 1)
	}
	p.drops++
	p.show(next, down)
	p.offer()
}

func (p *port) downDefault() trainingState {
	if p.get(ibcCtrlA)&linkDownDefaultSleep != 0 {
		return sleepQuiet
	}
	return pollActive
}

// offer tells the cable what a port without a link would train to.
func (p *port) offer() {
	if p.cable == nil {
		return
	}
	b := p.get(ibcCtrlB)
	speeds := attrs.Speed(speedsEnabled.of(b))
	widths := attrs.Width1x | attrs.Width4x
	switch numChannels.of(b) {
	case channels1x:
		widths = attrs.Width1x
	case channels4x:
		widths = attrs.Width4x
	}
	switch {
	case !p.running || p.training == disabled:
		p.cable.Offer(attrs.Disabled, widths, speeds)
	case p.training == pollActive:
		p.cable.Offer(attrs.Polling, widths, speeds)
	case p.training == sleepQuiet:
		p.cable.Offer(attrs.Sleep, widths, speeds)
	}
}

// followReset starts or stops the link layer, which runs only while IBLinkEn is
// set and the PCS is out of reset. See qib_7322_mini_pcs_reset.
func (p *port) followReset() {
	running := p.get(ibcCtrlA)&linkEnable != 0 && p.get(ibPCSConfig)&pcsResets == 0
	if running != p.running {
		p.running = running
		p.drop(p.downDefault())
	}
}

// controlLink acts on a write to IBCCtrlA, where commands share a word with settings.
func (p *port) controlLink(value uint64) {
	if value&linkEnable != 0 {
		p.checkSettings(value)
	}
	p.followReset()

	initCommand := linkInitCmd.of(value)
	switch {
	case initCommand > initCmdSleep:
		p.chip.violate("port %d got the unknown LinkInitCmd %d", p.index+1, initCommand)
	case initCommand != 0 || linkCmd.of(value) == cmdDown:
		p.chip.after(commandDelay, func() { p.drop(p.afterInitCommand(initCommand)) })
	case linkCmd.of(value) == cmdArm:
		p.advance(armed)
	case linkCmd.of(value) == cmdActive:
		p.advance(active)
	}
}

func (p *port) afterInitCommand(command uint64) trainingState {
	switch command {
	case initCmdDisable:
		return disabled
	case initCmdPoll:
		return pollActive
	case initCmdSleep:
		return sleepQuiet
	}
	return p.downDefault()
}

// advance carries out Arm or Active. qib_set_linkstate never asks for the state
// that the port has, so that is the sign of a command that was written back.
func (p *port) advance(to linkState) {
	switch {
	case p.state == down: // the link was lost since software looked
	case p.state == to || (p.state == initialize && to == active):
		p.chip.violate("port %d in LinkState %d was told to go to %d", p.index+1, p.state, to)
	default:
		p.afterOnThisLink(commandDelay, func() { p.show(linkUp, to) })
	}
}

// checkSettings holds an enabled link layer to what qib_7322_bringup_serdes gives it.
func (p *port) checkSettings(value uint64) {
	if flowCtrlPeriod.of(value) == 0 || flowCtrlWaterMark.of(value) == 0 {
		p.chip.violate("port %d lost its flow control: IBCCtrlA is %#x", p.index+1, value)
	}
	if maxPktLen.of(value) == 0 {
		p.chip.violate("port %d lost its packet length: IBCCtrlA is %#x", p.index+1, value)
	}
	if !p.credits.suit(p.vls()) {
		p.chip.violate("port %d has %d VLs, and the credits %v", p.index+1, p.vls(), p.credits)
	}
}

// checkRates holds IBCCtrlB to the codes of qib_7322_set_ib_cfg.
func (p *port) checkRates(old, value uint64) {
	speeds := attrs.Speed(speedsEnabled.of(value))
	var wantMode uint64
	switch speeds {
	case attrs.SDR, attrs.DDR:
	case attrs.QDR:
		wantMode = enhancedMode
	default:
		wantMode = enhancedMode | maxSpeed
	}
	if speeds == 0 || value&wantMode != wantMode {
		p.chip.violate("port %d got speeds that it cannot train to: IBCCtrlB is %#x", p.index+1, value)
	}
	channels := numChannels.of(value)
	if channels != channels1x && channels != channels4x && channels != channelsBoth {
		p.chip.violate("port %d got the unknown IB_NUM_CHANNELS %d", p.index+1, channels)
	}
	if serdesBits.of(old) != serdesBits.of(value) {
		p.chip.violate("port %d lost its SerDes settings: IBCCtrlB went from %#x to %#x", p.index+1, old, value)
	}
}

func (p *port) vls() int { return int(numVLane.of(p.get(ibcCtrlA))) + 1 }
