// Package mellanox is the part of Mellanox's vendor class that vendstat asks of
// an adapter or a switch. It enters the agent as any vendor's class does.
//
// The layouts are those of the structs in rdma-core's vendstat.c.
package mellanox

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Class is the management class.
const Class attrs.Class = 0x0a

const (
	classVersion = 1
	dataOffset   = attrs.HeaderSize + 8 // after a key, which is not checked

	idGeneralInfo         attrs.ID = 0x0017
	idCounterGroupInfo    attrs.ID = 0x0090
	idConfigCounterGroups attrs.ID = 0x0091
)

// Device is what the class needs of a device beyond hw.Device.
type Device interface {
	// StartedAt returns when its power came on, on the agent's clock.
	StartedAt() time.Duration
	CounterGroups(attrs.PortNum) *CounterGroups
}

// CounterGroups holds which of its choices each of a port's two groups of counters is set to.
type CounterGroups [2]uint8

// Classes is for agent.Options. The agent's device must be a Device.
var Classes = []agent.Class{{
	Class:      Class,
	Version:    classVersion,
	DataOffset: dataOffset,
	Attributes: []agent.Attribute{
		{ID: attrs.IDClassPortInfo, Name: "ClassPortInfo", Get: getClassPortInfo},
		{ID: idGeneralInfo, Name: "GeneralInfo", Get: getGeneralInfo},
		{ID: idCounterGroupInfo, Name: "CounterGroupInfo", Get: getCounterGroupInfo},
		{ID: idConfigCounterGroups, Name: "ConfigCounterGroups", Get: getCounterGroups, Set: setCounterGroups},
	},
}}

func device(r *agent.Request) Device {
	d, _ := hw.As[Device](r.Device)
	return d
}

func getClassPortInfo(r *agent.Request) error {
	info := (*attrs.ClassPortInfo)(r.Data)
	info.SetBaseVersion(attrs.VersionIB)
	info.SetClassVersion(classVersion)
	info.SetRespTimeValue(r.Device.Info().RespTimeValue)
	return nil
}

// Offsets in GeneralInfo.
const (
	hardwareRevision      = 0
	deviceID              = 2
	uptime                = 28 // seconds
	firmwareMajor         = 33
	firmwarePSID          = 48
	extendedFirmwareMajor = 68 // which vendstat reads in place of the other for newer device IDs
)

// getGeneralInfo gives the firmware version 1.0.0, and no date or software version.
func getGeneralInfo(r *agent.Request) error {
	info := r.Device.Info()
	running := r.Now - device(r).StartedAt()
	binary.BigEndian.PutUint16(r.Data[hardwareRevision:], uint16(info.Revision))
	binary.BigEndian.PutUint16(r.Data[deviceID:], info.DeviceID)
	binary.BigEndian.PutUint32(r.Data[uptime:], uint32(running/time.Second))
	r.Data[firmwareMajor] = 1
	binary.BigEndian.PutUint32(r.Data[extendedFirmwareMajor:], 1)
	copy(r.Data[firmwarePSID:], "smad-bench")
	return nil
}

// What a group can be set to count.
const (
	xmitDataSL0To7  = 0
	xmitDataSL8To15 = 1
	rcvDataSL0To7   = 2
	rcvDataSL8To15  = 8
)

// groupChoices lists that for each group. The first is the one at power-on.
var groupChoices = [len(CounterGroups{})][]uint8{
	{xmitDataSL0To7, xmitDataSL8To15, rcvDataSL0To7},
	{xmitDataSL8To15, rcvDataSL0To7, rcvDataSL8To15},
}

// Both attributes of the groups have one word, and then a word for each group.
const wordSize = 4

func groupWord(r *agent.Request, group int) []byte { return r.Data[wordSize*(1+group):][:wordSize] }

// selectedPort returns the port that the modifier names. On an adapter 0 is the one that was asked.
func selectedPort(r *agent.Request) (attrs.PortNum, error) {
	if r.Modifier == 0 {
		return r.EndPort, nil
	}
	if r.Modifier > uint32(r.Device.Info().NumPorts) {
		return 0, r.Refuse(attrs.StatusInvalidField, "the port")
	}
	return attrs.PortNum(r.Modifier), nil
}

func getCounterGroupInfo(r *agent.Request) error {
	if _, err := selectedPort(r); err != nil {
		return err
	}
	binary.BigEndian.PutUint32(r.Data, uint32(len(groupChoices)))
	for group, choices := range groupChoices {
		var mask uint32
		for _, choice := range choices {
			mask |= 1 << choice
		}
		binary.BigEndian.PutUint32(groupWord(r, group), mask)
	}
	return nil
}

func getCounterGroups(r *agent.Request) error {
	port, err := selectedPort(r)
	if err != nil {
		return err
	}
	for group, index := range device(r).CounterGroups(port) {
		groupWord(r, group)[wordSize-1] = groupChoices[group][index]
	}
	return nil
}

func setCounterGroups(r *agent.Request) error {
	port, err := selectedPort(r)
	if err != nil {
		return err
	}
	var groups CounterGroups
	for group, choices := range groupChoices {
		index := slices.Index(choices, groupWord(r, group)[wordSize-1])
		if index < 0 {
			return r.Refuse(attrs.StatusInvalidField, "GroupSelect")
		}
		groups[group] = uint8(index)
	}
	*device(r).CounterGroups(port) = groups
	return nil
}
