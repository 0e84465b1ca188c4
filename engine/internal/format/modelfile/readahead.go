package modelfile

import (
	"io"
	"os"
)

// WillRead starts reading some bytes into the page cache, and does not wait. It sees
// through sections, and through readers that have a method of this name.
func WillRead(r io.ReaderAt, offset, size int64) {
	switch r := r.(type) {
	case *os.File:
		willNeed(r, offset, size)
	case *io.SectionReader:
		outer, start, _ := r.Outer()
		WillRead(outer, start+offset, size)
	case interface{ WillRead(offset, size int64) }:
		r.WillRead(offset, size)
	}
}
