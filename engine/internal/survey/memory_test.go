package survey

import (
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/machine"
)

func TestRanksDivideWhatTheyShare(t *testing.T) {
	got := shareMemory([]memory{
		{machineID: 1, machine: 900, group: machine.Unlimited},
		{machineID: 1, machine: 900, group: 400, groupID: 7},
		{machineID: 1, machine: 900, group: 400, groupID: 7, limit: 150},
		{machineID: 2, machine: 900, group: 400, groupID: 7},
	})
	if want := []uint64{300, 200, 150, 400}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
