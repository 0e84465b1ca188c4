package elem

import (
	"strings"
	"testing"
)

func TestARecordThatOnlyAnotherRankKnowsIsDescribed(t *testing.T) {
	known, err := TypeOf[struct{ X, Y, Z float32 }]()
	unknown := known ^ 1<<checksumShift
	if want := "struct or array of 3 float32 (12 bytes, fields "; err != nil || !strings.HasPrefix(unknown.String(), want) {
		t.Errorf("got %q and %v, want %q", unknown, err, want)
	}
}
