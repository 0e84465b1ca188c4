package launch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/job/hostfile"
)

func TestAHostLearnsOnlyOfItsOwnPrograms(t *testing.T) {
	t.Setenv("HF_TOKEN", "inherited")
	shares := []hostfile.Share{{Count: 2}, {First: 2, Count: 1}}
	l, err := newLauncher(Job{Shares: shares, Programs: []Program{
		{Args: []string{Self, "first"}, Ranks: 1, Env: []string{"KEY=named"}},
		{Args: []string{"sh", "second"}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	local, remote := l.programsFor(l.newHost(shares[0], true, nil)), l.programsFor(l.newHost(shares[1], false, nil))
	for _, c := range []struct {
		told       any
		has, lacks string
	}{
		{local[0], "first named", "inherited"},
		{local[1], "second inherited", "named"},
		{remote, "second", "first named inherited"},
	} {
		told := fmt.Sprint(c.told)
		for word := range strings.FieldsSeq(c.has + " " + c.lacks) {
			if strings.Contains(told, word) != strings.Contains(c.has, word) {
				t.Errorf("got %s, want it with %q and without %q", told, c.has, c.lacks)
			}
		}
	}
}
