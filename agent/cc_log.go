package agent

import (
	"encoding/binary"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// timestampUnit is the tick of congestion control's clock, as in __subn_get_opa_hfi1_cong_log in hfi1.
const timestampUnit = 1024 * time.Nanosecond

// congestionLogView is the log of a switch or of an adapter.
type congestionLogView interface {
	SetLogType(uint8)
	EventCount() uint16
	Timestamp() uint32
	SetTimestamp(uint32)
}

// readCongestionLog reads the end port's log into data. Hardware that stamps its
// entries keeps the time in the log; for any other, it is the agent's.
func (a *Agent) readCongestionLog(n attrs.PortNum, data []byte) (congestionLogView, error) {
	if err := a.readAll(hw.Table{Kind: hw.CongestionLog, Port: n}, data); err != nil {
		return nil, err
	}
	var log congestionLogView
	if a.isSwitch() {
		log = (*attrs.SwitchCongestionLog)(data)
		log.SetLogType(switchLog)
	} else {
		log = (*attrs.CACongestionLog)(data)
		log.SetLogType(adapterLog)
	}
	if log.Timestamp() == 0 {
		log.SetTimestamp(uint32(a.now / timestampUnit))
	}
	return log, nil
}

// getCongestionLog clears the count of events, which is of those since the log
// was last sent (see ib_cong_log_t in opensm), and the map of where they happened.
func (a *Agent) getCongestionLog(r *request) error {
	log, err := a.readCongestionLog(r.end, r.data)
	if err != nil {
		return err
	}
	if log.EventCount() == 0 {
		return nil
	}
	// The count comes last, so that the retry after a failure clears both.
	const countOffset, countSize = 2, 2
	const slMapOffset, slMapSize = 4, 2
	const portMapOffset, portMapSize = 8, 32
	table := hw.Table{Kind: hw.CongestionLog, Port: r.end}
	if a.isSwitch() {
		err = a.writeZeros(table, portMapOffset, portMapSize)
	} else {
		err = a.writeZeros(table, slMapOffset, slMapSize)
	}
	if err != nil {
		return err
	}
	return a.writeZeros(table, countOffset, countSize)
}

// writeZeros clears a part of a table, of at most one block.
func (a *Agent) writeZeros(t hw.Table, offset, size int) error {
	zeros := a.buffer(size)
	clear(zeros)
	return a.dev.WriteTable(t, offset, zeros)
}

func (a *Agent) getTimestamp(r *request) error {
	// The whole log fits in the MAD, from the area that it would be sent in.
	room := r.packet.MAD[ccLogOffset:]
	log, err := a.readCongestionLog(r.end, room)
	var now uint32
	if err == nil {
		now = log.Timestamp()
	}
	clear(room)
	binary.BigEndian.PutUint32(r.data, now)
	return err
}
