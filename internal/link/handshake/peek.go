package handshake

import (
	"bytes"
	"io"
	"net"
)

// Peek waits for the first byte on conn, and returns a connection that still has it to read.
func Peek(conn net.Conn) (first byte, whole net.Conn, err error) {
	read := make([]byte, 1)
	_, err = io.ReadFull(conn, read)
	return read[0], replayed{conn, io.MultiReader(bytes.NewReader(read), conn)}, err
}

type replayed struct {
	net.Conn
	reader io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.reader.Read(p) }
