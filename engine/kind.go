package engine

import (
	"errors"
	"fmt"

	"github.com/goclust/goclust/engine/internal/nn"
)

// A Kind says what a model is for. Its files decide that.
type Kind string

// The kinds.
const (
	Generation Kind = "generation" // by Generate, and all else that needs logits
	Embedding  Kind = "embedding"  // by Embed
	Reranking  Kind = "reranking"  // by Rerank
)

// ErrWrongKind is wrapped by the error for a call that needs another kind of model.
var ErrWrongKind = errors.New("this needs another kind of model")

func kindOf(blocks *nn.Model) Kind {
	switch {
	case blocks.Encoding == nil:
		return Generation
	case blocks.Encoding.Ranks:
		return Reranking
	}
	return Embedding
}

// checkKind is for rank 0's calls.
func (m *Model) checkKind(wanted Kind) error {
	if m.scheduler == nil {
		return errNotFirst
	}
	if own := kindOf(m.held.Weights.Blocks); own != wanted {
		return fmt.Errorf("%w: this one is for %s, and not for %s", ErrWrongKind, own, wanted)
	}
	return nil
}
