package group

import (
	"testing"
	"time"
)

func TestARankThatSeemedNoGainIsMeasuredThreeTimesMore(t *testing.T) {
	m := new(Group).newModel(nil)
	looks := func(why string) (n int) {
		for ; n < 10; n++ {
			m.retryAt = time.Time{}
			m.pass([]Member{{Share: -1, Why: why}})
			m.doubt(&arrangement{again: n > 0})
			if m.retryAt.IsZero() {
				break
			}
		}
		return n
	}
	if first, second, full := looks(NoFaster), looks(NoFaster), looks("there is no room"); first != 3 || second != 3 || full != 0 {
		t.Errorf("got %d and %d looks, and %d at a rank without room", first, second, full)
	}
}
