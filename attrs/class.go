package attrs

import (
	"fmt"
	"strings"
)

// Class is a management class.
type Class uint8

// The classes that smad acts on.
const (
	ClassSubnRouted   Class = 0x01
	ClassSubnAdm      Class = 0x03
	ClassPerformance  Class = 0x04
	ClassCongestion   Class = 0x21
	ClassSubnDirected Class = 0x81

	classCM Class = 0x07
)

// The two ranges of vendor classes. Those between them are for applications.
const (
	firstVendorClass Class = 0x09
	lastVendorClass  Class = 0x0f
	firstOUIClass    Class = 0x30
	lastOUIClass     Class = 0x4f
)

var classNames = map[Class]string{
	ClassSubnRouted:   "Subn",
	ClassSubnDirected: "SubnDirected",
	ClassSubnAdm:      "SubnAdm",
	ClassPerformance:  "Perf",
	0x05:              "BM",
	0x06:              "DevMgt",
	classCM:           "ComMgt",
	0x08:              "SNMP",
	0x10:              "DevAdm",
	0x11:              "BootMgt",
	0x12:              "BIS",
	ClassCongestion:   "CongestionMgt",
}

// IsSMP reports whether c is one of the two subnet management classes.
func (c Class) IsSMP() bool { return c == ClassSubnRouted || c == ClassSubnDirected }

func (c Class) String() string {
	if name, ok := classNames[c]; ok {
		return name
	}
	switch {
	case c >= firstVendorClass && c <= lastVendorClass, c >= firstOUIClass && c <= lastOUIClass:
		return fmt.Sprintf("Vendor(0x%02x)", uint8(c))
	case c > lastVendorClass && c < firstOUIClass:
		return fmt.Sprintf("Application(0x%02x)", uint8(c))
	}
	return fmt.Sprintf("0x%02x", uint8(c))
}

// Method is a MAD's method.
type Method uint8

// The methods common to all classes.
const (
	MethodGet         Method = 0x01
	MethodSet         Method = 0x02
	MethodSend        Method = 0x03
	MethodTrap        Method = 0x05
	MethodReport      Method = 0x06
	MethodTrapRepress Method = 0x07
	MethodGetResp     Method = 0x81
	MethodReportResp  Method = 0x86
)

var methodNames = map[Method]string{
	MethodGet:         "Get",
	MethodSet:         "Set",
	MethodSend:        "Send",
	MethodTrap:        "Trap",
	MethodReport:      "Report",
	MethodTrapRepress: "TrapRepress",
	MethodGetResp:     "GetResp",
	MethodReportResp:  "ReportResp",
}

var saMethodNames = map[Method]string{
	0x12: "GetTable",
	0x92: "GetTableResp",
	0x13: "GetTraceTable",
	0x14: "GetMulti",
	0x94: "GetMultiResp",
	0x15: "Delete",
	0x95: "DeleteResp",
}

// IsResponse reports whether m answers a request. TrapRepress does, although
// its response bit is clear.
func (m Method) IsResponse() bool {
	const responseBit = 0x80
	return m&responseBit != 0 || m == MethodTrapRepress
}

func (m Method) String() string {
	if name, ok := methodNames[m]; ok {
		return name
	}
	return fmt.Sprintf("0x%02x", uint8(m))
}

// MethodName names a method as this class uses it.
func (c Class) MethodName(m Method) string {
	if name, ok := saMethodNames[m]; ok && c == ClassSubnAdm {
		return name
	}
	return m.String()
}

// Status is a MAD's status. Bits 4 to 2 hold one code; never OR two together.
type Status uint16

// The statuses common to all classes.
const (
	StatusOK                   Status = 0x0000
	StatusBusy                 Status = 0x0001
	StatusRedirect             Status = 0x0002
	StatusBadVersion           Status = 0x0004
	StatusUnsupportedMethod    Status = 0x0008
	StatusUnsupportedAttribute Status = 0x000c
	StatusInvalidField         Status = 0x001c
)

// statusParts are Busy, Redirect, the common code, reserved bits and the class's own code.
var statusParts = []Status{0x0001, 0x0002, 0x001c, 0x00e0, 0xff00}

var statusNames = map[Status]string{
	StatusBusy:                 "Busy",
	StatusRedirect:             "Redirect",
	StatusBadVersion:           "BadVersion",
	StatusUnsupportedMethod:    "UnsupportedMethod",
	StatusUnsupportedAttribute: "UnsupportedAttribute",
	StatusInvalidField:         "InvalidField",
}

var saStatusNames = map[Status]string{
	0x100: "NoResources",
	0x200: "RequestInvalid",
	0x300: "NoRecords",
	0x400: "TooManyRecords",
	0x500: "InvalidGID",
	0x600: "InsufficientComponents",
	0x700: "RequestDenied",
	0x800: "PrioritySuggested",
}

func (s Status) String() string { return ClassSubnRouted.StatusName(s) }

// StatusName names a status as this class uses it.
func (c Class) StatusName(s Status) string {
	if s == StatusOK {
		return "OK"
	}
	var parts []string
	for _, mask := range statusParts {
		part := s & mask
		name := statusNames[part]
		if name == "" && c == ClassSubnAdm {
			name = saStatusNames[part]
		}
		if name != "" {
			parts = append(parts, name)
		} else if part != 0 {
			parts = append(parts, fmt.Sprintf("0x%04x", uint16(part)))
		}
	}
	return strings.Join(parts, "|")
}
