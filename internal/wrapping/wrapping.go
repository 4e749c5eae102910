// Package wrapping finds the optional interfaces that a wrapper hides.
package wrapping

import (
	"fmt"
	"reflect"

	"github.com/smad/smad/hw"
)

// Check returns an error if a field of dev holds a device with an optional
// interface that hw.As does not find from dev. Such a wrapper would, for
// instance, let a Set be answered and never committed.
//
// It passes over hw.EventFailer, which mem.Device has although it seldom has
// anything to say, and hw.WildcardWriter, which a wrapper is meant to hide.
func Check(dev hw.Device) error {
	return check[hw.Device](dev, []optional{
		find[hw.Committer](dev),
		find[hw.Notifier](dev),
		find[hw.Diagnoser](dev),
		find[hw.CommandChecker](dev),
		find[hw.Counting](dev),
	})
}

// CheckTransport is Check for a transport.
func CheckTransport(t hw.Transport) error {
	return check[hw.Transport](t, []optional{find[hw.GeneralServices](t)})
}

// optional is an optional interface, and whether the outermost layer shows it.
type optional struct {
	reflect.Type
	shown bool
}

func find[T any](outermost any) optional {
	_, shown := hw.As[T](outermost)
	return optional{Type: reflect.TypeFor[T](), shown: shown}
}

// maxDepth ends the search among layers that refer to each other.
const maxDepth = 8

func check[Layer any](outermost Layer, optionals []optional) error {
	layerType := reflect.TypeFor[Layer]()
	for _, inner := range layersIn(reflect.ValueOf(outermost), layerType, maxDepth) {
		for _, o := range optionals {
			if !o.shown && inner.Implements(o.Type) {
				return fmt.Errorf("%T hides the %v of the %v that it wraps: give it the method Unwrap() %v",
					outermost, o.Type, inner, layerType)
			}
		}
	}
	return nil
}

// layersIn returns the types of the layers that the fields of wrapper hold, and
// of those that they hold in turn.
func layersIn(wrapper reflect.Value, layerType reflect.Type, depth int) []reflect.Type {
	wrapper = reflect.Indirect(wrapper)
	if wrapper.Kind() != reflect.Struct || depth == 0 {
		return nil
	}
	var layers []reflect.Type
	for i := range wrapper.NumField() {
		field := wrapper.Field(i)
		if field.Kind() == reflect.Interface {
			field = field.Elem()
		}
		if field.IsValid() && field.Type().Implements(layerType) {
			layers = append(layers, field.Type())
			layers = append(layers, layersIn(field, layerType, depth-1)...)
		}
	}
	return layers
}
