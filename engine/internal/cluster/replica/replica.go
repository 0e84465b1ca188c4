// Package replica is one rank's part in running an encoder that is copied, and not split.
// Rank 0 sends a rank some texts, and gets their vectors back. A rank's batches keep their order.
package replica

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

// These are apart from the tags of packages stage and group.
const (
	textsTag ranks.Tag = 64 + iota
	vectorsTag
)

// A Worker is used by one goroutine at a time.
type Worker struct {
	comm    *ranks.Comm
	plan    *plan.Plan
	outputs int

	device *cpu.Device // these are nil on a rank 0 that has no copy
	copy   *nn.Copy
	held   *atomic.Int64
}

// New involves no other rank.
func New(c *ranks.Comm, p *plan.Plan) *Worker { return &Worker{comm: c, plan: p} }

// Load reads this rank's copy, if it has one.
func (w *Worker) Load(ctx context.Context, weights *transfer.Model, model *nn.Model, s stage.Settings) (err error) {
	w.outputs = model.Outputs()
	if !w.plan.Shares[w.comm.Rank()].Copy {
		return nil
	}
	defer w.comm.StartSpan("load").End()
	w.device, w.held = cpu.New(s.Threads), s.Held
	w.copy, err = model.LoadCopy(ctx, weights.Checkpoint, w.device, w.plan.Context, max(plan.CopyStep, w.plan.Context))
	w.held.Add(w.WeightBytes())
	return err
}

// WeightBytes returns the memory of this rank's weights.
func (w *Worker) WeightBytes() int64 {
	if w.copy == nil {
		return 0
	}
	return w.copy.WeightBytes
}

// Rest leaves the cores to another model.
func (w *Worker) Rest() {
	if w.device != nil {
		w.device.Rest()
	}
}

// Revoke has nothing to do, since the worker has no Comm of its own.
func (*Worker) Revoke(error) {}

// Close frees the worker.
func (w *Worker) Close(context.Context, error) error {
	if w.copy != nil {
		w.held.Add(-w.WeightBytes())
		w.copy.Close()
		w.device.Close()
	}
	w.copy, w.device = nil, nil
	return nil
}

// Member returns a rank of the plan.
func (w *Worker) Member(rank int) ranks.Member { return w.comm.Member(rank) }

// A Reply is a rank's outcome of one batch.
type Reply struct {
	request *ranks.Request // or nil, for rank 0's own
	words   []int32        // two of the report, and then the vectors
}

// The words of a report.
const (
	microsecondsWord = iota
	kibibytesWord
	reportWords
)

// Done is closed once Wait would not wait.
func (r *Reply) Done() <-chan struct{} { return r.request.Done() }

// Wait comes before the methods below.
func (r *Reply) Wait(ctx context.Context) error {
	_, err := r.request.Wait(ctx)
	return err
}

// Vectors returns those of the texts, one after another.
func (r *Reply) Vectors() []float32 { return offheap.As[float32](r.words[reportWords:]) }

// Took returns the time that the rank computed for.
func (r *Reply) Took() time.Duration {
	return time.Duration(uint32(r.words[microsecondsWord])) * time.Microsecond
}

// Resident returns the memory of its process.
func (r *Reply) Resident() int64 { return int64(uint32(r.words[kibibytesWord])) << 10 }

// Compute encodes some texts on this rank.
func (w *Worker) Compute(ctx context.Context, texts []nn.Passage) (*Reply, error) {
	r, start := w.newReply(texts), time.Now()
	for vectors := r.Vectors(); len(texts) > 0; {
		n := stepOf(texts)
		span := w.comm.StartSpan("encode").With("texts", n).With("tokens", tokensOf(texts[:n]))
		rows, err := w.copy.Encode(ctx, texts[:n])
		span.End()
		if err != nil {
			return nil, err
		}
		rows.CopyTo(vectors)
		texts, vectors = texts[n:], vectors[n*w.outputs:]
	}
	r.words[microsecondsWord] = int32(min(time.Since(start).Microseconds(), math.MaxUint32))
	r.words[kibibytesWord] = int32(machine.Resident() >> 10)
	return r, nil
}

func (w *Worker) newReply(texts []nn.Passage) *Reply {
	return &Reply{words: make([]int32, reportWords+len(texts)*w.outputs)}
}

// stepOf returns how many of some texts go into the next step. It evens the steps out, since
// a short one reads all the weights too.
func stepOf(texts []nn.Passage) int {
	total := tokensOf(texts)
	wanted := total / ((total + plan.CopyStep - 1) / plan.CopyStep)
	n, tokens := 1, len(texts[0].Tokens)
	for n < len(texts) && tokens < wanted && tokens+len(texts[n].Tokens) <= plan.CopyStep {
		tokens += len(texts[n].Tokens)
		n++
	}
	return n
}

func tokensOf(texts []nn.Passage) (total int) {
	for _, text := range texts {
		total += len(text.Tokens)
	}
	return total
}

// A batch is, for each text, its length, its Second and its tokens. An empty one ends Follow.

// Issue has another rank encode some texts. It is for rank 0, and waits for nothing.
func (w *Worker) Issue(rank int, texts []nn.Passage) *Reply {
	var words []int32
	for _, text := range texts {
		words = append(append(words, int32(len(text.Tokens)), int32(text.Second)), text.Tokens...)
	}
	r := w.newReply(texts)
	r.request = ranks.StartRecv(w.comm, rank, vectorsTag, r.words)
	ranks.StartSend(w.comm, rank, textsTag, words) // if this fails, so does the reply
	return r
}

// Stop makes every rank's Follow return, after the batches under way.
func (w *Worker) Stop(ctx context.Context) error {
	for rank := 1; rank < w.comm.Size(); rank++ {
		if err := ranks.Send(ctx, w.comm, rank, textsTag, []int32(nil)); err != nil {
			return err
		}
	}
	return nil
}

const mostWords = 1 << 26

// Follow encodes batches until rank 0 calls Stop.
func (w *Worker) Follow(ctx context.Context) error {
	var sent *ranks.Request
	for {
		words, _, err := ranks.RecvNew[int32](ranks.Idle(ctx), w.comm, 0, textsTag, mostWords)
		if err != nil || len(words) == 0 {
			return err
		}
		texts, err := readBatch(words)
		if err != nil {
			return err
		}
		r, err := w.Compute(ctx, texts)
		if err == nil && sent != nil {
			_, err = sent.Wait(ranks.Idle(ctx))
		}
		if err != nil {
			return err
		}
		sent = ranks.StartSend(w.comm, 0, vectorsTag, r.words)
	}
}

func readBatch(words []int32) (texts []nn.Passage, _ error) {
	for len(words) > 0 {
		n := int(words[0])
		if n < 1 || 2+n > len(words) {
			return nil, errors.New("rank 0 sent a damaged batch of texts; run the same goclust on every host")
		}
		texts = append(texts, nn.Passage{Tokens: words[2 : 2+n], Second: int(words[1])})
		words = words[2+n:]
	}
	return texts, nil
}
