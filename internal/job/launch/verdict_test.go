package launch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
)

func TestVerdict(t *testing.T) {
	type step func(*verdict)
	exits := func(rank, status int) step {
		return func(v *verdict) { v.exit("h", protocol.Exit{Rank: rank, Status: status}) }
	}
	follows := func(rank int) step { return exits(rank, jobenv.ExitPeerFailed) }
	killed := func(rank int) step {
		return func(v *verdict) { v.exit("h", protocol.Exit{Rank: rank, Status: 139, Signal: "SIGSEGV"}) }
	}
	graceEnds := func(v *verdict) { v.ending = true }
	hostLost := func(v *verdict) { v.fail(errors.New("lost h")) }
	bothLost := func(v *verdict) { v.lose(hostfile.Share{First: 1, Count: 2}, errors.New("lost two")) }
	shrunk := func(lost ...int) step { return func(v *verdict) { v.forgive(lost) } }
	suspect := func(rank int) step { return func(v *verdict) { v.suspect = &rank } }
	interrupt := func(v *verdict) { v.interrupt(context.Canceled) }

	for _, c := range []struct {
		steps []step
		want  string
	}{
		{[]step{exits(1, 0), exits(0, 0)}, "<nil>"},
		{[]step{exits(1, 3), exits(0, 4)}, "rank 1 (h) exited with status 3"},
		{[]step{exits(0, 1), suspect(1), exits(1, 3)}, "rank 1 (h) exited with status 3"},
		{[]step{suspect(2), exits(0, 1), bothLost}, "lost two"},
		{[]step{suspect(1), exits(1, 0), exits(0, 4)}, "rank 0 (h) exited with status 4"},
		{[]step{hostLost, suspect(1), exits(1, 3)}, "lost h"},
		{[]step{follows(0), killed(1)}, "rank 1 (h) was killed by SIGSEGV"},
		{[]step{follows(0), graceEnds, hostLost}, "lost h"},
		{[]step{exits(0, 3), hostLost}, "rank 0 (h) exited with status 3"},
		{[]step{exits(1, 0), follows(0)}, "rank 1 (h) exited with status 0 while"},
		{[]step{follows(0), graceEnds, killed(1)}, "rank 1 (h) did not end"},
		{[]step{follows(1), follows(0)}, "rank 1 (h) lost touch"},
		{[]step{interrupt, graceEnds, exits(0, 0), killed(1)}, "context canceled"},
		{[]step{follows(1), interrupt, graceEnds, killed(0)}, "context canceled"},
		{[]step{interrupt, graceEnds, exits(0, 0), exits(1, 0)}, "<nil>"},
		{[]step{exits(0, 3), interrupt, graceEnds, exits(1, 0)}, "rank 0 (h) exited with status 3"},
		{[]step{killed(1), shrunk(1), exits(0, 0)}, "<nil>"},
		{[]step{shrunk(1), follows(1), exits(0, 0)}, "<nil>"},
		{[]step{killed(1), shrunk(1), exits(0, 4)}, "rank 0 (h) exited with status 4"},
		{[]step{bothLost, shrunk(1, 2), exits(0, 0)}, "<nil>"},
		{[]step{bothLost, shrunk(1), exits(0, 0)}, "lost two"},
		{[]step{killed(1), shrunk(1), interrupt, graceEnds, exits(0, 0)}, "<nil>"},
	} {
		var v verdict
		for _, step := range c.steps {
			step(&v)
		}
		if got := fmt.Sprint(v.result(2)); !strings.HasPrefix(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
