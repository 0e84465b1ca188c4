package transport

import "github.com/goclust/goclust/internal/link"

// This file has what the Conns that rewrite a stream record by record have in
// common: sealedConn and compressedConn.

// outRecord is a record on its way to the Conn below. The bytes that it stands
// for count as taken only once all of it has left. Until then the caller still
// has something to write, and so comes back.
type outRecord struct {
	unsent [1][]byte
	plain  int // how many bytes it stands for; 0 if there is no record
}

func (r *outRecord) flush(below link.Conn) (taken int, err error) {
	n, err := below.Write(r.unsent[:])
	if r.unsent[0] = r.unsent[0][n:]; len(r.unsent[0]) == 0 {
		taken, r.plain = r.plain, 0
	}
	return taken, err
}

// fill reads into buf, which grows to n bytes, and reports whether it has.
func fill(buf *[]byte, n int, below link.Conn) (bool, error) {
	if cap(*buf) < n {
		*buf = append(make([]byte, 0, n), *buf...)
	}
	for len(*buf) < n {
		got, err := below.Read((*buf)[len(*buf):n])
		*buf = (*buf)[:len(*buf)+got]
		if got == 0 {
			return false, err
		}
	}
	return true, nil
}

// sized returns n bytes of buf, or of new memory if it is too short.
func sized(buf []byte, n int) []byte {
	if cap(buf) < n {
		return make([]byte, n)
	}
	return buf[:n]
}

// readByPeek is Read for a Conn that has the bytes in its own memory anyway.
func readByPeek(c link.Conn, p []byte) (int, error) {
	arrived, err := c.Peek(len(p))
	n := copy(p, arrived)
	c.Discard(n)
	return n, err
}
