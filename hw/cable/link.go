package cable

import (
	"sync"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// link is a cabled port of a Node. It implements Port.
type link struct {
	node    *Node
	number  attrs.PortNum
	end     *End
	offered offer

	// What the agent is shown.
	state attrs.PortState
	phys  attrs.PhysState
	width attrs.Width
	speed attrs.Speed

	mu   sync.Mutex
	news linkNews
}

type offer struct {
	phys   attrs.PhysState
	widths attrs.Width
	speeds attrs.Speed
}

func offerOf(phys attrs.PhysState, settings *hw.PortConfig) offer {
	return offer{phys: phys, widths: settings.WidthEnabled, speeds: settings.SpeedEnabled}
}

// linkNews is what the cable has said since the agent last looked.
type linkNews struct {
	lost    bool
	trained bool // after any loss
	width   attrs.Width
	speed   attrs.Speed
}

func (l *link) LinkUp(width attrs.Width, speed attrs.Speed) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.news = linkNews{lost: l.news.lost, trained: true, width: width, speed: speed}
	l.node.ready.Notify()
}

func (l *link) LinkDown() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.news = linkNews{lost: true}
	l.node.ready.Notify()
}

func (l *link) Receive(d *attrs.Datagram) { l.node.enqueue(l.number, d) }

func (l *link) takeNews() linkNews {
	l.mu.Lock()
	defer l.mu.Unlock()
	news := l.news
	l.news = linkNews{}
	return news
}

// retrain drops the link, and makes a new offer.
func (l *link) retrain(o offer) {
	l.state = attrs.Down
	l.phys = o.phys
	l.offered = o
	l.takeNews() // it is about the link that was
	l.end.Offer(o.phys, o.widths, o.speeds)
}

// powerOn starts the link from the device's own state of the port.
func (l *link) powerOn(p *hw.Port) {
	phys := attrs.Polling
	if p.Phys == attrs.Disabled || p.Phys == attrs.Sleep {
		phys = p.Phys
	}
	l.retrain(offerOf(phys, &p.PortConfig))
}

// follow takes in what the cable has said, and reports whether the link changed.
func (l *link) follow() bool {
	news := l.takeNews()
	lost := news.lost && l.phys == attrs.LinkUp
	if lost {
		// Settings that were made while the link was up count from now.
		next := l.offerAfterLoss()
		if next != l.offered {
			l.retrain(next)
			return true
		}
		l.state = attrs.Down
		l.phys = next.phys
	}
	trained := news.trained && l.end.isUp() // or the news has crossed a later offer
	if trained {
		l.state = attrs.Init
		l.phys = attrs.LinkUp
		l.width = news.width
		l.speed = news.speed
	}
	return lost || trained
}

func (l *link) offerAfterLoss() offer {
	p, err := l.node.device.Port(l.number)
	if err != nil {
		return l.offered
	}
	if p.DownDefault == attrs.Sleep {
		return offerOf(attrs.Sleep, &p.PortConfig)
	}
	return offerOf(attrs.Polling, &p.PortConfig)
}

// show puts the link's state in place of the device's.
func (l *link) show(p *hw.Port) {
	p.State = l.state
	p.Phys = l.phys
	p.WidthActive = l.width
	p.SpeedActive = l.speed
}
