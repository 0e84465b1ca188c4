package launch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
)

func TestHostsAreAskedHowManyRanksTheyTake(t *testing.T) {
	t.Parallel()
	var out, log strings.Builder
	job := localJob(1, &out, "sh", "-c", "echo $GOCLUST_HOST $GOCLUST_RANK/$GOCLUST_SIZE $GOCLUST_LOCAL_RANK/$GOCLUST_LOCAL_SIZE")
	for i, name := range []string{"127.0.0.2", "127.0.0.3"} {
		job.Shares = append(job.Shares, hostfile.Share{Host: hostfile.Host{Name: name}, First: 1 + i, Count: 1})
	}
	job.Stderr = &log
	job.Healing = &Healing{RetryAfter: time.Hour, Count: func(_ context.Context, h hostfile.Host) (int, error) {
		if h.Name == "127.0.0.2" {
			return 0, errors.New("it has no GPU")
		}
		return 2, nil
	}}
	err := Run(t.Context(), job)
	got := slices.Sorted(strings.Lines(out.String()))
	want := []string{"127.0.0.3 2/4 0/2\n", "127.0.0.3 3/4 1/2\n", "localhost 0/4 0/2\n", "localhost 1/4 1/2\n"}
	if err != nil || !slices.Equal(got, want) || !strings.HasPrefix(log.String(), "goclust: the job starts without host 127.0.0.2: it has no GPU\n") {
		t.Errorf("got %q and %q, %v", got, log.String(), err)
	}
}
