package agent

import (
	"cmp"
	"encoding/binary"

	"github.com/smad/smad/attrs"
)

// vendorCall holds the rows that stand for a vendor's class and attribute during
// one request. Rows for all of them in each agent would weigh on a large bench.
type vendorCall struct {
	class     class
	row       attribute
	size      func(modifier uint32) int
	ofClass   *Class
	attribute *Attribute
	request   Request
}

func (a *Agent) vendorCall() *vendorCall {
	if a.vendor == nil {
		call := new(vendorCall)
		call.size = func(uint32) int { return cmp.Or(call.attribute.Size, blockSize) }
		a.vendor = call
	}
	return a.vendor
}

// findVendorClass returns the row for a MAD of a vendor's class, or nil.
func (a *Agent) findVendorClass(m attrs.MAD) *class {
	for i := range a.options.Classes {
		c := &a.options.Classes[i]
		if !c.takes(m) {
			continue
		}
		call := a.vendorCall()
		call.ofClass = c
		call.class = class{
			id:          c.Class,
			baseVersion: m.BaseVersion(),
			version:     c.Version,
			dataOffset:  max(c.DataOffset, c.leastDataOffset()),
			authorize:   (*Agent).authorizeVendor,
		}
		return &call.class
	}
	return nil
}

// isTooShortForVendors lets a vendor's handler on QP 1 count on a whole MAD,
// although Omni-Path's may be as short as their header.
func isTooShortForVendors(m attrs.MAD) bool { return len(m) < attrs.MADSize && !m.Class().IsSMP() }

// isVendorKey reports whether a key is end port n's in a vendor's class.
func (a *Agent) isVendorKey(key attrs.MKey, n attrs.PortNum) (bool, error) {
	for i := range a.options.Classes {
		readKey := a.options.Classes[i].Key
		if readKey == nil {
			continue
		}
		held, err := readKey(a.dev, n)
		if err != nil {
			return false, err
		}
		if held == key {
			return true, nil
		}
	}
	return false, nil
}

func (a *Agent) authorizeVendor(r *request) error {
	c := a.vendor.ofClass
	m := r.packet.MAD
	if isTooShortForVendors(m) {
		return errTruncated
	}
	if c.Key == nil {
		return nil
	}
	key, err := c.Key(a.dev, r.end)
	if err != nil {
		return err
	}
	offered := attrs.MKey(binary.BigEndian.Uint64(m[c.headerSize():]))
	if key != 0 && offered != key {
		a.reportDropped(r.packet, "the class's key")
		return errSilence
	}
	return nil
}

// vendorAttribute returns the vendor's attribute with this ID in m's class, or nil.
func (a *Agent) vendorAttribute(m attrs.MAD, id attrs.ID) *Attribute {
	for i := range a.options.Classes {
		c := &a.options.Classes[i]
		if !c.takes(m) {
			continue
		}
		for j := range c.Attributes {
			if c.Attributes[j].ID == id {
				return &c.Attributes[j]
			}
		}
	}
	return nil
}

// findVendorAttribute returns the row for a request of a vendor's attribute, or nil.
func (a *Agent) findVendorAttribute(r *request) *attribute {
	found := a.vendorAttribute(r.packet.MAD, r.id)
	if found == nil {
		return nil
	}
	call := a.vendorCall()
	call.attribute = found
	call.row = attribute{id: found.ID, size: call.size}
	if found.Get != nil {
		call.row.get = (*Agent).getVendorAttribute
	}
	if found.Set != nil {
		call.row.set = (*Agent).setVendorAttribute
	}
	r.vendorName = found.Name
	return &call.row
}

func (a *Agent) getVendorAttribute(r *request) error { return a.callVendor(r, a.vendor.attribute.Get) }

func (a *Agent) setVendorAttribute(r *request) error { return a.callVendor(r, a.vendor.attribute.Set) }

func (a *Agent) callVendor(r *request, handle func(*Request) error) error {
	if isTooShortForVendors(r.packet.MAD) {
		return errTruncated
	}
	a.vendor.request = Request{
		Device: a.dev, Now: a.now, Port: r.packet.Port, EndPort: r.end,
		Modifier: r.modifier, Data: r.data,
	}
	return handle(&a.vendor.request)
}
