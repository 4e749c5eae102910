package topology

import (
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/lex"
)

// Rate is the widths and speeds that a port has enabled at power-on.
type Rate struct {
	Width attrs.Width
	Speed attrs.Speed
}

const (
	allWidths      = attrs.Width1x | attrs.Width2x | attrs.Width4x | attrs.Width8x | attrs.Width12x
	baseSpeeds     = attrs.SDR | attrs.DDR | attrs.QDR
	extendedSpeeds = attrs.FDR | attrs.EDR | attrs.HDR | attrs.NDR
)

// Supported returns what hardware with this rate can do: the rate itself, and
// the standard widths and speeds below it.
func (r Rate) Supported() Rate {
	slower := r.Speed.Best() - 1
	r.Speed |= slower &^ attrs.FDR10
	r.Width |= attrs.Width1x
	if r.Width&attrs.Width12x != 0 {
		r.Width |= attrs.Width8x
	}
	if r.Width&attrs.Width8x != 0 {
		r.Width |= attrs.Width4x
	}
	if r.Width&attrs.Width4x != 0 && r.Speed >= attrs.HDR {
		r.Width |= attrs.Width2x
	}
	return r
}

func (r Rate) union(other Rate) Rate {
	return Rate{Width: r.Width | other.Width, Speed: r.Speed | other.Speed}
}

// String returns the best that the rate allows, such as 4xEDR.
func (r Rate) String() string { return r.Width.Best().String() + r.Speed.Best().String() }

// setMask reads the value of one of ibsim's enabled masks. It returns false if
// key names none.
func (r *Rate) setMask(key string, value *lex.Cursor) (bool, error) {
	var mask uint64
	var err error
	switch key {
	case "w", "width":
		mask, err = value.Number("width mask", 1, uint64(allWidths))
		r.Width = attrs.Width(mask)
	case "s", "speed":
		// A link at an extended speed may report 0 here.
		mask, err = value.Number("speed mask", 0, uint64(baseSpeeds))
		if mask == 0 {
			mask = uint64(baseSpeeds)
		}
		r.Speed = r.Speed&^baseSpeeds | attrs.Speed(mask)
	case "e", "extspeed":
		mask, err = value.Number("extended speed mask", 0, uint64(extendedSpeeds/attrs.FDR))
		r.Speed = r.Speed&^extendedSpeeds | attrs.Speed(mask)*attrs.FDR
	default:
		return false, nil
	}
	return true, err
}

var (
	widthNames = map[string]attrs.Width{"1": attrs.Width1x, "2": attrs.Width2x, "4": attrs.Width4x, "8": attrs.Width8x, "12": attrs.Width12x}
	speedNames = map[string]attrs.Speed{
		"SDR": attrs.SDR, "DDR": attrs.DDR, "QDR": attrs.QDR, "FDR10": attrs.FDR10,
		"FDR": attrs.FDR, "EDR": attrs.EDR, "HDR": attrs.HDR, "NDR": attrs.NDR, "XDR": attrs.XDR,
	}
)

// NamedRate reads a word such as 4xEDR as the best that a port can do.
func NamedRate(word string) (Rate, bool) {
	if word == "" || !isDigit(word[0]) {
		return Rate{}, false
	}
	width, speed, _ := strings.Cut(strings.ToUpper(word), "X")
	r := Rate{Width: widthNames[width], Speed: speedNames[speed]}
	if r.Width == 0 || r.Speed == 0 {
		return Rate{}, false
	}
	return r.Supported(), true
}
