package disk

import (
	"context"
	"math/rand/v2"
	"os"
	"time"

	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// Sector divides the offset, the length and the address of a direct read.
const Sector = 4096

// Ended is the outcome of a read from a [Queue]. One that failed has no Bytes.
type Ended struct{ Tag, Bytes int }

// Rate returns the bytes a second at which scattered parts of a file come from its disk,
// or 0 if that cannot be told.
func Rate(ctx context.Context, file *os.File) float64 {
	const part, depth, duration = 1 << 20, 8, 200 * time.Millisecond
	info, err := file.Stat()
	if err != nil || info.Size() < 4*depth*part {
		return 0
	}
	direct := ReopenDirect(file)
	if direct == nil {
		return 0
	}
	defer direct.Close()
	buf, err := offheap.Map(depth * part)
	if err != nil {
		return 0
	}
	q, start, bytes := NewQueue(depth), time.Now(), 0
	defer q.Close(func() { offheap.Unmap(buf) })
	var ended []Ended
	for tag := range depth {
		ended = append(ended, Ended{Tag: tag})
	}
	for ctx.Err() == nil && time.Since(start) < duration {
		for _, e := range ended {
			if !q.Start(e.Tag, direct, buf[e.Tag*part:][:part], part*rand.Int64N(info.Size()/part)) {
				return 0
			}
		}
		ended = q.Collect(ended[:0], duration)
		for _, e := range ended {
			bytes += e.Bytes
		}
	}
	return float64(bytes) / time.Since(start).Seconds()
}
