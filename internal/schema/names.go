package schema

import (
	"slices"
	"strconv"
	"strings"
)

// Names lists the constants of one type of package hw in the order of their
// declaration. A test compares each list with the source.
type Names []string

// The constants. Features are in the order of their bits, from bit 0; the others
// start at the value 1.
var (
	Tables = Names(strings.Fields(`GUIDs PKeys SLtoVL VLArbLow VLArbHigh Linear Random Multicast
		LinkSettings SLtoSC SCtoSL SCtoSC SCtoSCExtended SCtoVLr SCtoVLt SCtoVLnt VLArbPreempt PreemptMatrix
		BufferControl PortGroupForwarding PortGroups SwitchCongestion SwitchCongestionLog PortCongestion
		HFICongestion HFICongestionLog CongestionControl Cable CongestionKey CongestionLog CACongestion Hierarchy`))

	Commands = Names(strings.Fields(`Arm Activate Poll Sleep Disable ClearPKeyViolations ClearQKeyViolations
		ClearPortStateChange Reregister StartConfiguration ClearDownReason ClearNeighborDownReason`))

	Events = Names(strings.Fields(`LinkChanged LinkIntegrity BufferOverrun FlowWatchdog ServicesChanged
		DescriptionChanged SystemImageGUIDChanged WidthEnabledChanged SpeedEnabledChanged BadPKey BadQKey
		GIDAdded GIDRemoved MulticastCreated MulticastDeleted WidthDowngraded DowngradeEnabledChanged LinkActivated
		Reset PortReset MKeyChanged`))

	Features = Names(strings.Fields(`EnhancedPort0 SLMapping LED SetDescription FEC MellanoxPortInfo
		EnforceInbound EnforceOutbound FilterRawInbound FilterRawOutbound MKeyNVRAM PKeyNVRAM
		OmniPath ReceiveVLMapping ExtendedSCtoSC CongestionManagement`))
)

// Number returns the place of a name, in any letter case, counted from 1. It
// returns 0 for an unknown name.
func (all Names) Number(name string) int {
	return 1 + slices.IndexFunc(all, func(n string) bool { return strings.EqualFold(n, name) })
}

// Name returns the name at a place that is counted from 1, or else that number.
func (all Names) Name(number int) string {
	if number < 1 || number > len(all) {
		return strconv.Itoa(number)
	}
	return all[number-1]
}
