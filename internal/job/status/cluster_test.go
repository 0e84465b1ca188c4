package status

import (
	"testing"
	"time"

	"github.com/goclust/goclust/internal/messaging/stall"
)

func TestHostsArriveOnTheAskersClock(t *testing.T) {
	then := time.Now().Add(-time.Minute)
	withdraw := Publish(func() Cluster {
		return Cluster{
			Hosts:  []Host{{Name: "a", State: Working, Since: then, Ranks: []int{0, 9}}, {Name: "b", State: Working, Ranks: []int{1}}},
			Events: []Event{{At: then}},
		}
	})
	survey := []stall.Rank{{Snapshot: &stall.Snapshot{Account: Account()}}, {}}
	withdraw()
	now := time.Unix(1e9, 0)
	got := Job{Time: now, Report: stall.Diagnose(survey)}
	told := accountIn(survey, now)
	if age := now.Sub(told.Started); age < 0 || age > time.Hour {
		t.Errorf("the job is %v old", age)
	}
	got.SetCluster(told.Cluster)
	a, b := got.Hosts[0], got.Hosts[1]
	if age := now.Sub(a.Since); age < time.Minute || age > time.Hour || !got.Events[0].At.Equal(a.Since) || !a.RetryAt.IsZero() {
		t.Errorf("got %+v", got)
	}
	if a.State != Working || b.State != Silent {
		t.Errorf("a is %s, and b, which did not answer, is %s", a.State, b.State)
	}
	if Account() != nil || accountIn(survey[1:], now).Hosts != nil {
		t.Error("there are hosts that nobody has published")
	}
}
