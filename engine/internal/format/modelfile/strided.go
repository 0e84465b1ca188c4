package modelfile

import (
	"cmp"
	"io"
)

// Strided joins runs of width bytes that begin a stride apart.
func Strided(data io.ReaderAt, start, width, stride int64) io.ReaderAt {
	return strided{data, start, width, stride}
}

type strided struct {
	data                 io.ReaderAt
	start, width, stride int64
}

func (s strided) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		run, skip := (offset+int64(n))/s.width, (offset+int64(n))%s.width
		part := p[n:][:min(int64(len(p)-n), s.width-skip)]
		if got, err := s.data.ReadAt(part, s.start+run*s.stride+skip); got < len(part) {
			if err == io.EOF { // which callers would take for success
				err = nil
			}
			return n, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		n += len(part)
	}
	return n, nil
}
