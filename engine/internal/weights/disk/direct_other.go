//go:build !linux

package disk

import (
	"os"
	"time"
)

// OpenDirect returns nil: only Linux has direct reads.
func OpenDirect(string) *os.File { return nil }

// ReopenDirect returns nil too.
func ReopenDirect(*os.File) *os.File { return nil }

// A Queue starts no reads here.
type Queue struct{}

// NewQueue returns nil.
func NewQueue(int) *Queue { return nil }

// Start returns false.
func (*Queue) Start(int, *os.File, []byte, int64) bool { return false }

// Collect appends nothing.
func (*Queue) Collect(ended []Ended, _ time.Duration) []Ended { return ended }

// Close calls free.
func (*Queue) Close(free func()) { free() }
