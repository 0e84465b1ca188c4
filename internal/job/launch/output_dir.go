package launch

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/job/launch/internal/console"
	"github.com/goclust/goclust/internal/job/launch/internal/rankfiles"
)

// runIntoFiles is run, with a copy of the ranks' output in the job's OutputDir if it has one.
func (r *run) runIntoFiles(ctx context.Context) error {
	if r.job.OutputDir == "" {
		return r.run(ctx)
	}
	folder, err := rankfiles.Create(rankfiles.RestartDir(r.job.OutputDir, r.plan.Restarts), r.plan.Size)
	if err != nil {
		return err
	}
	r.stdio.stdout = filed{r.stdio.stdout, folder.Stdout, r.stdio.fail}
	r.stdio.stderr = filed{aside{r.stdio.stderr}, folder.Stderr, r.stdio.fail}
	// The ranks' two streams must arrive apart, and as they would be written to files.
	r.plan.OneOutput, r.plan.Terminal[1], r.plan.Terminal[2] = false, false, false

	err = r.run(ctx)
	lost := folder.Close()
	if !r.ranksRan(err) {
		folder.RemoveIfEmpty()
	}
	if lost == nil || errors.Is(err, lost) {
		return err
	}
	r.stdio.broken.Store(true)
	if err == nil {
		return lost
	}
	return fmt.Errorf("%w; also, %w", err, lost)
}

// filed writes to a rank's file first, since the launcher's own output may be stuck.
type filed struct {
	output
	files *rankfiles.Stream
	fail  func(error)
}

func (f filed) Write(rank int, data []byte) {
	if err := f.files.Write(rank, data); err != nil {
		f.fail(err)
	}
	f.output.Write(rank, data)
}

// aside keeps a rank's stderr out of the lines of its stdout, should both go to one file.
type aside struct{ to output }

func (a aside) Write(rank int, data []byte) { a.to.Write(rank+console.Aside, data) }
func (a aside) Leave(rank int)              { a.to.Leave(rank + console.Aside) }
