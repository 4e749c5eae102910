package check

import "fmt"

// Outcome is how a check ended.
type Outcome string

// The outcomes.
const (
	Pass Outcome = "pass"
	// Warn is for a point on which shipped implementations differ.
	Warn Outcome = "warn"
	Fail Outcome = "fail"
	Skip Outcome = "skip"
)

// verdict is any outcome but a pass. It is an error so that it ends its check.
type verdict struct {
	outcome                Outcome
	request, expected, got string
	reason                 string // of a skip
}

func (v *verdict) Error() string {
	if v.outcome == Skip {
		return v.reason
	}
	return fmt.Sprintf("%s: expected %s, got %s", v.request, v.expected, v.got)
}

// notApplicable is not counted at all.
var notApplicable = &verdict{outcome: Skip, reason: "not applicable"}

func fail(request fmt.Stringer, expected, got string, args ...any) error {
	return &verdict{outcome: Fail, request: request.String(), expected: expected, got: fmt.Sprintf(got, args...)}
}

func warn(request fmt.Stringer, expected, got string, args ...any) error {
	return &verdict{outcome: Warn, request: request.String(), expected: expected, got: fmt.Sprintf(got, args...)}
}

func skip(reason string) error { return &verdict{outcome: Skip, reason: reason} }

// described is a request of which only the description is left.
type described string

func (d described) String() string { return string(d) }
