package nn

import "github.com/goclust/goclust/engine/internal/backend"

// An Encoding makes a model give one vector for a whole text, in place of logits.
type Encoding struct {
	// Positions and Types, unless 0, are the rows of tables that add to a token's embedding.
	Positions, Types int
	// Before comes before the layers. After stands for the model's Output, and one of it and
	// the last layer has a Pool.
	Before, After Chain
	Outputs       int // numbers in the vector
	// Splits says that it can also run as a Decoder: it is causal, has nothing before its
	// layers, and keeps the last token. Otherwise it runs only as a Copy.
	Splits bool

	Usage
}

// Usage is how texts are put to an encoder, and what its vectors mean.
type Usage struct {
	// Ranks says that it scores a query and a document. With Probability, the score is the
	// sigmoid of the first output less any second one.
	Ranks, Probability bool
	// Template, if set, makes one text of the two. It has a {query} and then a {document},
	// and may have an {instruction}.
	Template, Instruction string

	Normalised, Lowercase bool
	Prompts               map[string]string // by name; each is put before a text
	DefaultPrompt         string            // one of those names, or none
	End                   string            // a token that ends each text, if the tokenizer adds none
}

// The tables of an Encoding.
var (
	PositionsName = Weight("position_embd", "model.embed_positions")
	TypesName     = Weight("token_types", "model.embed_types")
)

// Outputs returns the length of a row of the model's results.
func (m *Model) Outputs() int {
	if m.Encoding != nil {
		return m.Encoding.Outputs
	}
	return m.Vocab
}

// output is Output.build for a decoder, of which each share gives some of the vector's numbers.
func (e *Encoding) output(b *builder, x value) value {
	whole, own := e.After.build(b, x).Rows, b.share.Vocab
	part := b.newRows(own.Len())
	b.step(func(l *lane) {
		for row := range l.rows {
			l.Copy(part.Slice(row, 1), backend.Rows{At: whole.Slice(row, 1).At + backend.Address(4*own.Lo), N: 1, Width: own.Len()})
		}
	})
	return value{Rows: part}
}
