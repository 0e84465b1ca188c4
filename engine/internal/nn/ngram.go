package nn

import (
	"cmp"
	"encoding/gob"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

func init() { gob.Register(NGramInput{}) }

// NGrams gives each token a vector for the n-grams that end with it. Each head hashes one
// of those to a row of a table, which stays on disk. The vector is those rows, side by side.
type NGrams struct {
	// Multipliers has one for the token itself, and one for each before it that counts.
	Multipliers []int64
	// The first heads are for two tokens, as many more for three, and so on.
	Heads     []NGramHead
	Rows, Dim int // of the table
	// End ends a text. It stands for the tokens before itself, and before the first.
	End int32
}

// An NGramHead has some rows of the table.
type NGramHead struct{ First, Rows int64 }

// Preceding is the tokens before a feed, the latest first, and -1 where there are none.
// They are taken from the text each time, so no sequence's state need keep them.
type Preceding [7]int32

// NGramTableName is what a family must call the table.
var NGramTableName = Name{checkpoint.TableName, checkpoint.TableName}

func (g *NGrams) width() int { return len(g.Heads) * g.Dim }

// appendRows appends the row of each head.
func (g *NGrams) appendRows(rows []int64, token int32, before *Preceding) []int64 {
	each := len(g.Heads) / (len(g.Multipliers) - 1)
	hash, ended := int64(token)*g.Multipliers[0], false
	for i, multiplier := range g.Multipliers[1:] {
		earlier := before[i]
		ended = ended || earlier < 0 || earlier == g.End
		if ended {
			earlier = g.End
		}
		hash ^= int64(earlier) * multiplier
		for _, h := range g.Heads[i*each:][:each] {
			rows = append(rows, h.First+(hash%h.Rows+h.Rows)%h.Rows)
		}
	}
	return rows
}

// An nGramReader is the table of the share that embeds.
type nGramReader struct {
	checkpoint.Tensor
	stored []byte
	rows   []int64 // of a step
}

func (g *NGrams) build(b *builder) {
	if g.Dim == 0 || !b.share.Embeds {
		return
	}
	t := b.modelTensor(NGramTableName, g.Rows, g.Dim)
	if b.loads() {
		b.decoder.nGrams = &nGramReader{Tensor: t, stored: make([]byte, t.Type.RowBytes(g.Dim))}
	}
}

// EmbedNGrams completes the input of a step, if the model has n-grams.
func (d *Decoder) EmbedNGrams(input []float32, ops []state.Op, text Text) error {
	r, g, tokens, preceding := d.nGrams, &d.model.NGrams, text.Tokens, text.Preceding
	if r == nil {
		return nil
	}
	input, r.rows = input[len(tokens)*d.model.layout().nGrams:], r.rows[:0]
	for _, op := range ops {
		if op.Kind != state.Feed {
			continue
		}
		before := preceding[0]
		for _, token := range tokens[:op.Count] {
			r.rows = g.appendRows(r.rows, token, &before)
			copy(before[1:], before[:])
			before[0] = token
		}
		tokens, preceding = tokens[op.Count:], preceding[1:]
	}
	// Told of all the rows first, the system reads them at once.
	size := int64(len(r.stored))
	for _, row := range r.rows {
		modelfile.WillRead(r.Data, row*size, size)
	}
	for i, row := range r.rows {
		if _, err := r.Data.ReadAt(r.stored, row*size); err != nil {
			return fmt.Errorf("reading the n-gram table: %w", err)
		}
		vector := input[i*g.Dim:][:g.Dim]
		dtype.Decode(r.Type, vector, r.stored)
		for j := range vector {
			vector[j] *= cmp.Or(r.Scale, 1)
		}
	}
	return nil
}

// NGramInput adds to each stream a value made of the token's [NGrams], as far as a key made
// of them agrees with that stream, and a convolution of those terms. Every share has all of it.
type NGramInput struct {
	KeyNorm, QueryNorm, ConvNorm Norm // with weights for each stream
	Taps                         int
}

// The matrices of NGramInput.
var (
	nGramKeyName   = Weight("ple_key", "ple.key_proj")
	nGramValueName = Weight("ple_value", "ple.value_proj")
	nGramConvName  = Weight("ple_conv1d", "ple.conv1d")
)

func (n NGramInput) build(b *builder, x value) value {
	b.need(backend.OpShortConv)
	g := &b.model.NGrams
	embedded, values := b.carry(g.width(), b.model.layout().nGrams), b.result()
	keys, terms := b.scratch("gates of streams", x.Width), b.scratch("normed streams", x.Width)
	b.project(embedded, b.wholeProduct(nGramKeyName, keys, embedded), b.wholeProduct(nGramValueName, values, embedded))
	b.normStreams(n.KeyNorm, keys, keys)
	b.normStreams(n.QueryNorm, terms, x.Rows)
	b.step(func(l *lane) {
		l.streams().Recall(l.of(terms), l.of(keys), l.of(values))
		l.Add(l.of(x.Rows), l.of(terms))
	})
	b.normStreams(n.ConvNorm, terms, terms)

	weights, taps := dilated(b.floats(b.tensor(nGramConvName, x.Width, n.Taps)), n.Taps, len(g.Multipliers))
	op := b.convolution(Whole, weights, nil, taps, all(x.Width))
	device, _ := b.device.(backend.Convolver)
	b.step(func(l *lane) {
		for i := range l.spans {
			s := &l.spans[i]
			device.ShortConv(&op, s.State.DeltaSpan(s.Position, s.Count), s.of(terms), backend.Rows{}, backend.Rows{})
		}
		l.Add(l.of(x.Rows), l.of(terms))
	})
	return x
}

// dilated puts zeros between each channel's taps, so that those are some positions apart.
func dilated(stored []float32, taps, apart int) (weights []float32, allTaps int) {
	allTaps = (taps-1)*apart + 1
	if stored == nil {
		return nil, allTaps
	}
	weights = make([]float32, len(stored)/taps*allTaps)
	for i, w := range stored {
		weights[i/taps*allTaps+i%taps*apart] = w
	}
	return weights, allTaps
}
