package daemon_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/internal/peertest"
)

const (
	acmeClass   attrs.Class = 0x09
	acmeKey                 = 0x5ec7e7
	temperature attrs.ID    = 0x0020
)

// gmp returns a request of version 1, with a key after its header.
func gmp(class attrs.Class, method attrs.Method, id attrs.ID, key uint64) attrs.MAD {
	m := make(attrs.MAD, attrs.MADSize)
	copy(m, []byte{1, byte(class), 1, byte(method)})
	binary.BigEndian.PutUint16(m[16:], uint16(id))
	binary.BigEndian.PutUint64(m[24:], key)
	return m
}

func addAcmeClass(s *daemon.Setup) error {
	s.Classes = []agent.Class{{
		Class:      acmeClass,
		Version:    1,
		Key:        func(hw.Device, attrs.PortNum) (attrs.MKey, error) { return acmeKey, nil },
		Attributes: []agent.Attribute{{ID: temperature, Name: "Temperature", Get: func(*agent.Request) error { return nil }}},
	}}
	return nil
}

func TestAVendorsClassShowsInEveryOutput(t *testing.T) {
	r := newRig(t)
	r.onOpen = addAcmeClass
	r.configure("log.level = 'debug'\n[acme]")
	r.start()
	go func() { _ = ctl.Client{Address: r.socket, JSON: true, Out: r, Notes: r}.Do(t.Context(), "watch") }()
	r.waitLog("watching")

	r.deliver(gmp(acmeClass, attrs.MethodGet, temperature, 0))
	r.request(gmp(acmeClass, attrs.MethodGet, temperature, acmeKey))
	r.request(gmp(acmeClass, attrs.MethodSet, temperature, acmeKey))
	r.request(getNodeInfo())

	metrics := r.scrape()
	peertest.WantText(t, metrics,
		`smad_gmps_total{class="Vendor(0x09)",method="Get",attribute="Temperature",status="0x0000"} 1`+"\n",
		`smad_gmps_total{class="Vendor(0x09)",method="Set",attribute="other",status="0x000c"} 1`+"\n",
		`smad_gmps_dropped_total{class="Vendor(0x09)",reason="class_key"} 1`+"\n",
		"smad_gmp_reply_seconds_count 2\n",
		"smad_reply_seconds_count 1\n")
	if count := strings.Count(metrics, "smad_smps_total{"); count != 1 {
		t.Errorf("smad_smps_total has %d series, want only NodeInfo's", count)
	}
	peertest.WantText(t, r.ctl("status"), "On QP 1 it answers Vendor(0x09)")
	r.waitLog(`msg="answered Vendor\(0x09\) Get\(Temperature\)`)
	r.waitLog(`"kind":"dropped","port":1,"class":"Vendor\(0x09\)"`)
	r.waitLog(`"kind":"refused","port":1,"class":"Vendor\(0x09\)","attribute":"Temperature","status":12`)
}
