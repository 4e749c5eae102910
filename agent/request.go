package agent

import (
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// request is a Get, Set or TrapRepress that ends at this node.
type request struct {
	packet   *hw.Packet
	class    *class
	data     []byte // the attribute, in the packet
	modifier uint32
	id       attrs.ID
	end      attrs.PortNum // the end port that it reached
	isSet    bool

	hasKey        bool // it carries the port's key, which is not 0
	hideKey       bool // the key was wrong, but the Get is tolerated
	reregistered  bool // the reply echoes ClientReregister
	retraining    bool // the reply shows Init, where the link is headed
	filled        bool // data holds the reply
	keepData      bool // even if the answer is Busy
	changedAccess bool // and oldAccess has what it replaced

	// refused is the first invalid field of a Set, whose valid fields still apply.
	refused refusal

	vendorName string // of a vendor's attribute

	oldAccess access
}

// refusal is an error status, and the field that earned it. It is always passed
// by a pointer that exists already, so that refusing allocates nothing.
type refusal struct {
	status attrs.Status
	field  string
}

func (r *refusal) Error() string { return r.status.String() + " " + r.field }

// invalid makes a refusal for a package-level variable. See also request.refuse.
func invalid(field string) *refusal {
	return &refusal{status: attrs.StatusInvalidField, field: field}
}

var (
	errVersion           = &refusal{status: attrs.StatusBadVersion, field: "ClassVersion"}
	errMethod            = &refusal{status: attrs.StatusUnsupportedMethod, field: "Method"}
	errUnsupported       = &refusal{status: attrs.StatusUnsupportedAttribute, field: "AttributeID"}
	errModifier          = invalid("AttributeModifier")
	errTruncated         = invalid("the length of the MAD")
	errDeviceInvalid     = invalid("by the device")
	errDeviceUnsupported = &refusal{status: attrs.StatusUnsupportedAttribute, field: "by the device"}

	errSilence     = errors.New("no reply")
	errForSoftware = errors.New("for local software")
)

// asRefusal returns the refusal that err stands for, or nil. A device refuses
// with hw.ErrInvalid or hw.ErrUnsupported.
func asRefusal(err error) *refusal {
	if err == nil {
		return nil
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	switch {
	case errors.Is(err, hw.ErrInvalid):
		return errDeviceInvalid
	case errors.Is(err, hw.ErrUnsupported):
		return errDeviceUnsupported
	}
	return nil
}

// refuse records an error status, unless the request has one, and returns it.
func (r *request) refuse(status attrs.Status, field string) error {
	if r.refused.status == attrs.StatusOK {
		r.refused = refusal{status: status, field: field}
	}
	return &r.refused
}

// check records field as invalid unless valid, which it returns. The Set goes on.
func (r *request) check(valid bool, field string) bool {
	if !valid {
		_ = r.refuse(attrs.StatusInvalidField, field) // dispatch returns it
	}
	return valid
}

// note records err if it is a refusal, so that the Set can go on. It returns any other error.
func (r *request) note(err error) error {
	refused := asRefusal(err)
	if refused == nil {
		return err
	}
	_ = r.refuse(refused.status, refused.field) // dispatch returns it
	return nil
}

// noteField is note for a device call that carries out one field of a Set.
// Whatever the device's reason to refuse, it is that field which is invalid.
func (r *request) noteField(err error, field string) error {
	if r.check(asRefusal(err) == nil, field) {
		return err
	}
	return nil
}

// shownKey returns a key as the reply may show it.
func (r *request) shownKey(key attrs.MKey) attrs.MKey {
	if r.hideKey {
		return 0
	}
	return key
}
