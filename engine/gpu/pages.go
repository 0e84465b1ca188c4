package gpu

import (
	"context"

	"github.com/goclust/goclust/engine/internal/backend"
)

func (p *processor) NewBuffer(bytes int) (backend.Buffer, error) {
	if b, ok := p.takeBack(bytes); ok {
		return b, nil
	}
	at := p.alloc(bytes)
	return backend.Buffer{At: backend.Address(at), Bytes: bytes}, p.err
}

// Clear has nothing to do, as the kernels read no position that is not written.
func (*processor) Clear(backend.Buffer) {}

func (p *processor) CopyBuffer(dst, src backend.Buffer) {
	const width = 2 * backend.PageTokens / 4 // a page is whole bytes for each key and value
	rows := func(b backend.Buffer) backend.Rows {
		return backend.Rows{At: b.At, N: b.Bytes / 4 / width, Width: width}
	}
	p.Copy(rows(dst), rows(src))
}

// Free waits, since a copy that is queued may read the page.
func (p *processor) Free(b backend.Buffer) {
	if p.Finish(context.Background()) == nil {
		p.giveBack(b)
	}
}
