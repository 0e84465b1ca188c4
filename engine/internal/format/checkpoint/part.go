package checkpoint

import "github.com/goclust/goclust/engine/internal/interval"

// A Part is the rows and columns of a tensor that one rank reads.
type Part struct {
	Tensor     string
	Rows, Cols interval.Range
	// OnDemand says that it is not loaded: its rows are read as the model runs.
	OnDemand bool
	// Paged says that it is an expert's, and is read again whenever memory has lost it.
	Paged bool
}
