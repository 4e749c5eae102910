package qibmodel

import "fmt"

// WindowSize covers the kernel's registers, the send buffers, and the user
// registers of contexts 0 and 1.
const WindowSize = userBase + numPorts*userStride

const (
	numPorts   = 2
	portStride = 0x1000
	userBase   = 0x20_0000
	userStride = 0x1_0000
)

// The registers of the whole chip, as qib_7322_regs.h names them.
const (
	revision           = 0x000
	control            = 0x008
	pageAlign          = 0x010
	contextCnt         = 0x018
	scratch            = 0x020
	cntrRegBase        = 0x028
	userRegBase        = 0x038
	intMask            = 0x068
	intStatus          = 0x070
	intClear           = 0x078
	errMask            = 0x080
	errStatus          = 0x088
	errClear           = 0x090
	hwErrMask          = 0x098
	hwErrStatus        = 0x0a0
	hwErrClear         = 0x0a8
	extStatus          = 0x0c0
	extCtrl            = 0x0c8
	gpioOut            = 0x0e0
	rcvCtrl            = 0x100
	rcvHdrSize         = 0x110
	rcvHdrCnt          = 0x118
	rcvHdrEntSize      = 0x120
	rcvEgrBase         = 0x138
	rcvEgrCnt          = 0x140
	activeFeatureMask  = 0x198
	sendCtrl           = 0x1c0
	sendBufBase        = 0x1c8
	sendBufSize        = 0x1d0
	sendBufCnt         = 0x1d8
	sendBufAvailAddr   = 0x1e0
	rcvHdrAddr         = 0x280 // one for each context, as are the next two
	rcvHdrTailAddr     = 0x340
	rcvAvailTimeOut    = 0xc00
	sendBufAvail       = 0x3000
	rxP0HdrEgrOvflCnt  = 0x110e8 // one for each context
	rcvEgrArray        = 0x14000
	rcvHdrTail         = userBase
	rcvHdrHead         = userBase + 0x08
	rcvEgrIndexTail    = userBase + 0x10
	rcvEgrIndexHead    = userBase + 0x18
	registerSize       = 8
	arbitrationEntries = 16
	dataVLs            = 8
)

// The registers of the first port. Those of the second are portStride higher.
const (
	portCntrRegBase   = 0x1028
	portErrMask       = 0x1080
	portErrStatus     = 0x1088
	portErrClear      = 0x1090
	portRcvCtrl       = 0x1100
	rcvBTHQP          = 0x1108
	rcvPartitionKey   = 0x1168
	rcvPktLEDCnt      = 0x1178
	portSendCtrl      = 0x11c0
	rxCreditVL0       = 0x1280
	rxCreditVL15      = rxCreditVL0 + 15*registerSize
	sendCheckControl  = 0x14a8
	sendIBSLIDMask    = 0x14b0
	sendIBSLIDAssign  = 0x14b8
	ibcStatusA        = 0x1540
	ibcCtrlA          = 0x1560
	ibcCtrlB          = 0x1568
	ibcCtrlC          = 0x1570
	heartbeatGUID     = 0x1588
	ibSDTestIfTx      = 0x1590
	ibPCSConfig       = 0x15d8
	highPriorityLimit = 0x1bc0
	lowPriority       = 0x1c00
	highPriority      = 0x1e00
)

// Counter is a port's counter, by the offset of the first port's register.
type Counter uint32

// The counters that the model moves by itself, and one that only Count moves.
const (
	TxUnsupVLErrCnt     Counter = 0x12018
	TxDataPktCnt        Counter = 0x12020
	TxDwordCnt          Counter = 0x12030
	TxDroppedPktCnt     Counter = 0x12058
	RxDroppedPktCnt     Counter = 0x12060
	RxDataPktCnt        Counter = 0x12068
	RxDwordCnt          Counter = 0x12078
	RxPKeyMismatchCnt   Counter = 0x120e0
	IBLinkDownedCnt     Counter = 0x12180
	IBSymbolErrCnt      Counter = 0x12188
	IBStatusChangeCnt   Counter = 0x12190
	RxVlErrCnt          Counter = 0x121b8
	RxVL15DroppedPktCnt Counter = 0x121c8
)

// counterNames lists every port counter that qib_portcntr_7322 reads, and those above.
var counterNames = map[Counter]string{
	TxUnsupVLErrCnt:     "TxUnsupVLErrCnt",
	TxDataPktCnt:        "TxDataPktCnt",
	TxDwordCnt:          "TxDwordCnt",
	0x12050:             "TxFlowStallCnt",
	TxDroppedPktCnt:     "TxDroppedPktCnt",
	RxDroppedPktCnt:     "RxDroppedPktCnt",
	RxDataPktCnt:        "RxDataPktCnt",
	RxDwordCnt:          "RxDwordCnt",
	0x12080:             "RxLenErrCnt",
	0x12088:             "RxMaxMinLenErrCnt",
	0x12090:             "RxICRCErrCnt",
	0x12098:             "RxVCRCErrCnt",
	0x120a8:             "RxVersionErrCnt",
	0x120b0:             "RxLinkMalformCnt",
	0x120b8:             "RxEBPCnt",
	0x120c0:             "RxLPCRCErrCnt",
	0x120c8:             "RxBufOvflCnt",
	RxPKeyMismatchCnt:   "RxPKeyMismatchCnt",
	IBLinkDownedCnt:     "IBLinkDownedCnt",
	IBSymbolErrCnt:      "IBSymbolErrCnt",
	IBStatusChangeCnt:   "IBStatusChangeCnt",
	0x12198:             "IBLinkErrRecoveryCnt",
	0x121a8:             "ExcessBufferOvflCnt",
	0x121b0:             "LocalLinkIntegrityErrCnt",
	RxVlErrCnt:          "RxVlErrCnt",
	RxVL15DroppedPktCnt: "RxVL15DroppedPktCnt",
	0x121d0:             "RxOtherLocalPhyErrCnt",
}

// isWide reports whether a counter has 64 bits. The others wrap at 32.
func (c Counter) isWide() bool {
	return c == TxDataPktCnt || c == TxDwordCnt || c == RxDataPktCnt || c == RxDwordCnt
}

// bits is a field of a register.
type bits struct{ lsb, width uint }

func (b bits) mask() uint64 { return (1<<b.width - 1) << b.lsb }

func (b bits) of(word uint64) uint64 { return word & b.mask() >> b.lsb }

func (b bits) with(value uint64) uint64 { return value << b.lsb & b.mask() }

// access says what software may do with a register. The driver keeps a shadow of
// each register that it never reads, so the model lets nobody read those.
type access int

const (
	readWrite access = iota
	readOnly
	writeOnly
)

type register struct {
	name    string
	access  access
	powerOn uint64
	// wide marks a value that a 32-bit read would cut or tear.
	wide bool
	// separated marks a control register. Two writes to such registers need
	// another write between them, for which the driver uses Scratch.
	separated bool
	// reserved holds the bits that must be written as zero.
	reserved uint64
}

var registers = listRegisters()

func listRegisters() map[uint32]register {
	all := map[uint32]register{
		revision:          {name: "Revision", access: readOnly, powerOn: 0x0201_0601},
		control:           {name: "Control"},
		pageAlign:         {name: "PageAlign", access: readOnly, powerOn: portStride},
		contextCnt:        {name: "ContextCnt", access: readOnly, powerOn: 18},
		scratch:           {name: "Scratch"},
		cntrRegBase:       {name: "CntrRegBase", access: readOnly, powerOn: 0x11000},
		userRegBase:       {name: "UserRegBase", access: readOnly, powerOn: userBase},
		intMask:           {name: "IntMask", access: writeOnly},
		intStatus:         {name: "IntStatus", access: readOnly, wide: true},
		intClear:          {name: "IntClear", access: writeOnly},
		errMask:           {name: "ErrMask", wide: true},
		errStatus:         {name: "ErrStatus", access: readOnly, wide: true, powerOn: resetNegated},
		errClear:          {name: "ErrClear", access: writeOnly},
		hwErrMask:         {name: "HwErrMask", access: writeOnly},
		hwErrStatus:       {name: "HwErrStatus", access: readOnly, wide: true},
		hwErrClear:        {name: "HwErrClear", access: writeOnly},
		extStatus:         {name: "EXTStatus", access: readOnly, wide: true},
		extCtrl:           {name: "EXTCtrl", access: writeOnly, reserved: 0xffff_fff0},
		gpioOut:           {name: "GPIOOut", access: writeOnly},
		rcvCtrl:           {name: "RcvCtrl", access: writeOnly},
		rcvHdrSize:        {name: "RcvHdrSize", access: writeOnly},
		rcvHdrCnt:         {name: "RcvHdrCnt", access: writeOnly},
		rcvHdrEntSize:     {name: "RcvHdrEntSize", access: writeOnly},
		rcvEgrBase:        {name: "RcvEgrBase", access: readOnly, powerOn: rcvEgrArray},
		rcvEgrCnt:         {name: "RcvEgrCnt", access: readOnly, powerOn: 0x1000},
		activeFeatureMask: {name: "active_feature_mask", access: readOnly, powerOn: 0x3f},
		sendCtrl:          {name: "SendCtrl", access: writeOnly, separated: true},
		sendBufBase:       {name: "SendBufBase", access: readOnly, wide: true, powerOn: largeBase<<32 | smallBase},
		sendBufSize:       {name: "SendBufSize", access: readOnly, wide: true, powerOn: largeSize<<32 | smallSize},
		sendBufCnt:        {name: "SendBufCnt", access: readOnly, wide: true, powerOn: largeBuffers<<32 | smallBuffers},
		sendBufAvailAddr:  {name: "SendBufAvailAddr", wide: true, reserved: 0x3f},
	}
	addArray(all, sendBufAvail, availRegisters, register{name: "SendBufAvail", access: readOnly, wide: true})
	addArray(all, rcvHdrAddr, numPorts, register{name: "RcvHdrAddr", access: writeOnly, reserved: 3})
	addArray(all, rcvHdrTailAddr, numPorts, register{name: "RcvHdrTailAddr", access: writeOnly, reserved: 3})
	addArray(all, rcvAvailTimeOut, numPorts, register{name: "RcvAvailTimeOut", access: writeOnly})
	addArray(all, rxP0HdrEgrOvflCnt, numPorts, register{name: "RxPHdrEgrOvflCnt", access: readOnly})
	addArray(all, rcvEgrArray, numPorts*eagerBuffers, register{name: "RcvEgrArray", access: writeOnly})

	for index := range uint32(numPorts) {
		for offset, r := range listPortRegisters(index) {
			r.name = fmt.Sprintf("%s_%d", r.name, index)
			all[offset+index*portStride] = r
		}
		user := index * userStride
		all[rcvHdrTail+user] = register{name: fmt.Sprint("RcvHdrTail", index), access: readOnly}
		all[rcvHdrHead+user] = register{name: fmt.Sprint("RcvHdrHead", index)}
		all[rcvEgrIndexTail+user] = register{name: fmt.Sprint("RcvEgrIndexTail", index), access: readOnly}
		all[rcvEgrIndexHead+user] = register{name: fmt.Sprint("RcvEgrIndexHead", index), access: writeOnly}
	}
	return all
}

func listPortRegisters(index uint32) map[uint32]register {
	const (
		above8Bits  = ^uint64(0xff)
		above16Bits = ^uint64(0xffff)
	)
	all := map[uint32]register{
		portCntrRegBase:   {name: "CntrRegBase", access: readOnly, powerOn: 0x12000 + uint64(index)*portStride},
		portErrMask:       {name: "ErrMask", wide: true},
		portErrStatus:     {name: "ErrStatus", access: readOnly, wide: true},
		portErrClear:      {name: "ErrClear", access: writeOnly},
		portRcvCtrl:       {name: "RcvCtrl", access: writeOnly},
		rcvBTHQP:          {name: "RcvBTHQP", access: writeOnly},
		rcvPartitionKey:   {name: "RcvPartitionKey", access: writeOnly},
		rcvPktLEDCnt:      {name: "RcvPktLEDCnt", access: writeOnly},
		portSendCtrl:      {name: "SendCtrl", separated: true},
		rxCreditVL15:      {name: "RxCreditVL15"},
		sendCheckControl:  {name: "SendCheckControl", access: writeOnly},
		sendIBSLIDMask:    {name: "SendIBSLIDMask", access: writeOnly, reserved: above16Bits},
		sendIBSLIDAssign:  {name: "SendIBSLIDAssign", access: writeOnly, reserved: above16Bits},
		ibcStatusA:        {name: "IBCStatusA", access: readOnly, wide: true, powerOn: uint64(pollActive)},
		ibcCtrlA:          {name: "IBCCtrlA", access: writeOnly, separated: true, reserved: 0x0ff8_ff00_0000_0000},
		ibcCtrlB:          {name: "IBCCtrlB", wide: true, separated: true, powerOn: 0x0003_05ff},
		ibcCtrlC:          {name: "IBCCtrlC"},
		heartbeatGUID:     {name: "HRTBT_GUID", access: writeOnly, separated: true},
		ibSDTestIfTx:      {name: "IB_SDTEST_IF_TX", wide: true},
		ibPCSConfig:       {name: "IBPCSConfig", powerOn: pcsResets},
		highPriorityLimit: {name: "HighPriorityLimit", access: writeOnly, reserved: above8Bits},
	}
	addArray(all, rxCreditVL0, dataVLs, register{name: "RxCreditVL"})
	unusedInEntry := ^(entryVL.mask() | entryWeight.mask())
	addArray(all, lowPriority, arbitrationEntries, register{name: "LowPriority", reserved: unusedInEntry})
	addArray(all, highPriority, arbitrationEntries, register{name: "HighPriority", reserved: unusedInEntry})
	for counter, name := range counterNames {
		all[uint32(counter)] = register{name: name, access: readOnly, wide: counter.isWide()}
	}
	return all
}

func addArray(all map[uint32]register, first, count uint32, r register) {
	for i := range count {
		element := r
		element.name = fmt.Sprint(r.name, i)
		all[first+i*registerSize] = element
	}
}
