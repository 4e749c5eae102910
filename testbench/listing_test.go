package testbench_test

import (
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// One fabric as four listings give it: a host with two ports and one with one
// on a switch of four.
const (
	portsListing = `SW     3  4 0x0000000000000a00 4x SDR                                    'the "edge"'
SW     3  3 0x0000000000000a00 1x FDR10 - CA     4  2 0x0000000000000b02 ( 'the "edge"' - 'dual HCA-1' )
SW     3  2 0x0000000000000a00 4x NDR - CA     2  1 0x0000000000000c00 ( 'the "edge"' - 'it's one' )
SW     3  1 0x0000000000000a00 4x EDR - CA     1  1 0x0000000000000b01 ( 'the "edge"' - 'dual HCA-1' )
CA     4  2 0x0000000000000b02 1x FDR10 - SW     3  3 0x0000000000000a00 ( 'dual HCA-1' - 'the "edge"' )
CA     1  1 0x0000000000000b01 4x EDR - SW     3  1 0x0000000000000a00 ( 'dual HCA-1' - 'the "edge"' )
CA     2  1 0x0000000000000c00 4x NDR - SW     3  2 0x0000000000000a00 ( 'it's one' - 'the "edge"' )
`
	linkInfoListing = `Switch: 0x0000000000000a00 the "edge":
           3    1[  ] ==( 4X      25.78125 Gbps Active/  LinkUp)==>       1    1[  ] "dual HCA-1" ( )
           3    2[  ] ==( 4X        106.25 Gbps Active/  LinkUp)==>       2    1[  ] "it's one" ( )
           3    3[  ] ==( 1X 10.0 Gbps (FDR10) Active/  LinkUp)==>       4    2[  ] "dual HCA-1" (Could be 4X )
           3    4[  ] ==(                Down/ Polling)==>             [  ] "" ( )
CA: dual HCA-1:
      0x0000000000000b01      1    1[  ] ==( 4X      25.78125 Gbps Active/  LinkUp)==>       3    1[  ] "the "edge"" ( )
      0x0000000000000b02      4    2[  ] ==( 1X 10.0 Gbps (FDR10) Active/  LinkUp)==>       3    3[  ] "the "edge"" ( )
CA: it's one:
      0x0000000000000c00      2    1[  ] ==( 4X        106.25 Gbps Active/  LinkUp)==>       3    2[  ] "the "edge"" ( )
`
	// As iblinkinfo -l -p --switches-only prints it.
	linkInfoLines = `0x0000000000000a00 "   the "edge""  3  1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp) (HOQ:16 VL_Stall:7)==>  0x0000000000000b01  1  1[  ] "dual HCA-1" ( )
0x0000000000000a00 "   the "edge""  3  2[  ] ==( 4X 106.25 Gbps Active/  LinkUp) (HOQ:16 VL_Stall:7)==>  0x0000000000000c00  2  1[  ] "it's one" ( )
0x0000000000000a00 "   the "edge""  3  3[  ] ==( 1X 10.0 Gbps (FDR10) Active/  LinkUp) (HOQ:16 VL_Stall:7)==>  0x0000000000000b02  4  2[  ] "dual HCA-1" ( )
0x0000000000000a00 "   the "edge""  3  4[  ] ==(      Down/ Polling)==>             [  ] "" ( )
`
	lstEdge    = `{ SW Ports:04 SystemGUID:0000000000000a00 NodeGUID:0000000000000a00 PortGUID:0000000000000a00 VenID:000000 DevID:0000 Rev:000000A1 {the "edge"} LID:0003`
	lstListing = lstEdge + ` PN:01 } { CA-SM Ports:02 SystemGUID:0000000000000b00 NodeGUID:0000000000000b00 PortGUID:0000000000000b01 VenID:00000000 DevID:0000 Rev:000000A1 {dual HCA-1} LID:0001 PN:01 } PHY=4x LOG=ACT SPD=25
` + lstEdge + ` PN:02 } { CA Ports:01 SystemGUID:0000000000000c00 NodeGUID:0000000000000c00 PortGUID:0000000000000c00 VenID:00000000 DevID:0000 Rev:000000A1 {it's one} LID:0002 PN:01 } PHY=4x LOG=ACT SPD=100
` + lstEdge + ` PN:03 } { CA Ports:02 SystemGUID:0000000000000b00 NodeGUID:0000000000000b00 PortGUID:0000000000000b02 VenID:00000000 DevID:0000 Rev:000000A1 {dual HCA-1} LID:0004 PN:02 } PHY=1x LOG=ACT SPD=FDR10
`
)

func TestListingsAsPeopleSaveThem(t *testing.T) {
	const want = `S-0000000000000a00 a00/a00 0:0 "the \"edge\"" [0] a00 lid 3/0 4xNDR [1] 0 lid 0/0 4xEDR [2] 0 lid 0/0 4xNDR [3] 0 lid 0/0 1xFDR10
H-0000000000000b00 b00/b00 0:0 "dual HCA-1" [1] b01 lid 1/0 4xEDR [2] b02 lid 4/0 1xFDR10
H-0000000000000c00 c00/c00 0:0 "it's one" [1] c00 lid 2/0 4xNDR
[1]	"H-0000000000000b00"[1] [2]	"H-0000000000000c00"[1] [3]	"H-0000000000000b00"[2] ` +
		`[1]	"S-0000000000000a00"[1] [2]	"S-0000000000000a00"[3] [1]	"S-0000000000000a00"[2]`
	for tool, listing := range map[string]string{
		"ibnetdiscover -p": portsListing,
		"iblinkinfo":       linkInfoListing,
		"iblinkinfo -l":    linkInfoLines,
		"lst":              lstListing,
	} {
		for name, text := range asPeopleSaveIt(listing) {
			t.Run(tool+", "+name, func(t *testing.T) { wantOutline(t, text, want) })
		}
	}
}

func TestListingCanBeIncluded(t *testing.T) {
	t.Chdir(writeFiles(t, map[string]string{"ports": portsListing}))
	r, _ := loadWithWarnings(t, "include \"ports\"\nHca 1 \"new\"\n[1] \"S-0000000000000a00\"[4]\n")
	r.wantOutput(`Dump 0xa00`, "[4]\t\"new\"[1]")
}

func TestFarEndOfAnLSTLineHasItsDeviceID(t *testing.T) {
	text := strings.ReplaceAll(lstListing, "VenID:00000000 DevID:0000", "VenID:000002C9 DevID:10210000")
	r, _ := loadWithWarnings(t, text)
	if info := r.info("H-0000000000000c00"); info.VendorID != 0x2c9 || info.DeviceID != 0x1021 {
		t.Errorf("got %x:%x", info.VendorID, info.DeviceID)
	}
}

func TestListingWithASilentPeer(t *testing.T) {
	const free = `(                Down/ Polling)==>             [  ] "" ( )`
	const silent = `( 4X      25.78125 Gbps Initialize/  LinkUp)==>      "Port not available"`
	r, warnings := loadWithWarnings(t, strings.Replace(linkInfoListing, free, silent, 1))
	peertest.WantText(t, warnings, "topology:5: the tool could not read the far end")
	if nodes := r.bench.Nodes(); len(nodes) != 3 {
		t.Errorf("got the nodes %q, want the three that answered", nodes)
	}
}

func TestBrokenListings(t *testing.T) {
	switchOnly, hostsOnly, _ := strings.Cut(linkInfoListing, "CA: dual HCA-1:\n")
	const twins = `CA: x:
0x1 0 1[ ] ==( 4X 2.5 Gbps Initialize/ LinkUp)==> 0 1[ ] "x" ( )
CA: x:
0x2 0 1[ ] ==( 4X 2.5 Gbps Initialize/ LinkUp)==> 0 1[ ] "x" ( )
`
	wantRefusals(t, map[string]string{
		portsListing[:150]:    "topology:2: this looks like a line of ibnetdiscover -p, but it is cut short",
		linkInfoListing[:100]: "topology:2: this looks like a line of iblinkinfo, but it is cut short",
		lstListing[:200]:      "topology:1: this looks like a line of an .lst file, but it is cut short",
		switchOnly:            `topology:2: no line gives the GUID of port 1 of "dual HCA-1"`,
		hostsOnly:             "topology:1: this port follows no heading",
		twins:                 `topology:2: port 1 of "x" with LID 0 fits several nodes`,

		strings.Replace(linkInfoListing, "3    2[", "3  1/2/1[", 1):       "topology:3: a port has a label in place of its number",
		strings.Replace(linkInfoListing, "2    1[", "2  B94D0F1/1/1[", 1): "topology:3: a port has a label in place of its number",
		strings.Replace(portsListing, "it's one", "a' - 'b", 1):           "topology:3: cannot tell where one description ends",
		strings.Replace(portsListing, "SW     3  2", "SW     3  3", 1):    `topology:3: port "S-0000000000000a00"[3] is cabled twice`,
		strings.Replace(portsListing, "SW     3  4", "SW   3  300", 1):    `topology:1: port "300" is out of range`,
	})
}
