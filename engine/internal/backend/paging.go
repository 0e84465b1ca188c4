package backend

import "context"

// A Pager is a Device that can leave experts on disk, and read them when they are routed to.
type Pager interface {
	// PagedMatrix is LoadMatrix for an expert's matrix that is on a shelf. It reads nothing.
	PagedMatrix(w Weights, s Shelf) (Matrix, error)
	// Page keeps the most used experts of some mixtures, all of whose matrices are such, in
	// so many bytes, or in the least that holds a wave of each. It returns what it has taken.
	Page(ctx context.Context, mixtures []*Mixture, s Shelf, bytes int64) (int64, error)
}

// A Chunk is some consecutive rows of a matrix on a shelf.
type Chunk struct{ Matrix, FirstRow int }

// ChunkUnit divides the rows of all but a matrix's last chunk.
const ChunkUnit = 16

// A Shelf reads matrices from a disk, many chunks at once. Only Take may be called concurrently.
type Shelf interface {
	// Find returns the number of a tensor's matrix, which counts from 0, and the rows in its chunks.
	Find(tensor string) (matrix, chunkRows int, ok bool)
	// Start begins to read the first of some chunks, and returns how many it has room for.
	// It reuses the room of those that the last Wait counted.
	Start(chunks []Chunk) int
	// Wait returns how many have arrived, once any has.
	Wait(ctx context.Context) (int, error)
	// Take checks one of those, and returns its rows with no gaps between them.
	Take(i int) (Chunk, []byte, error)
}
