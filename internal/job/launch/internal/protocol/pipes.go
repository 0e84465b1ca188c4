package protocol

import (
	"errors"
	"io"
	"os"
)

// Pipes joins two one-way files into a connection.
type Pipes struct {
	In, Out *os.File
}

var _ io.ReadWriteCloser = Pipes{}

func (p Pipes) Read(b []byte) (int, error)  { return p.In.Read(b) }
func (p Pipes) Write(b []byte) (int, error) { return p.Out.Write(b) }

// Close closes both files.
func (p Pipes) Close() error { return errors.Join(p.Out.Close(), p.In.Close()) }
