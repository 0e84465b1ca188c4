package survey

import (
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/sys/machine"
)

func TestRanksDivideWhatTheyShare(t *testing.T) {
	got := shareMemory([]memory{
		{MachineID: 1, Machine: 900, Group: machine.Unlimited},
		{MachineID: 1, Machine: 900, Group: 400, GroupID: 7},
		{MachineID: 1, Machine: 900, Group: 400, GroupID: 7, Limit: 150},
		{MachineID: 2, Machine: 900, Group: 400, GroupID: 7},
	})
	if want := []uint64{300, 200, 150, 400}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
