package backend

import (
	"context"

	"github.com/goclust/goclust/engine/internal/interval"
)

// A Mixture describes some of one layer's experts, or a slice of each.
type Mixture struct {
	Held    interval.Range
	Experts []FeedForward // those held
	Unit    Unit
	Routing
	ChoiceBias []float32 // if set, is added to each expert's score, but only for choosing
	Scales     []float32 // if set, of each expert's weight
	// ByToken, if set, has a row of Active experts for each token id, which takes the place of
	// choosing. Tokens are then the ids of the rows to be mixed.
	ByToken, Tokens []float32
	// Wave, unless 0, is the most experts that are computed together. Those that are paged need one.
	Wave int
	// These are room for a batch, to work in.
	Gathered, Hidden, Sum Rows
	// Join, if set, is called between Up and Down, and widens some rows of this device's
	// hidden units to all of them. Devices that see the same scores must call it alike, even
	// with no units. Down may then have any number of rows, which is Sum's width, and the
	// result is apart from the input.
	Join func(ctx context.Context, hidden Rows) Rows
}
