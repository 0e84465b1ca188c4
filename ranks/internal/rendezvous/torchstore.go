package rendezvous

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/goclust/goclust/internal/link/handshake"
)

// torchStore is an addressStore in the TCPStore that torchrun keeps for its workers, by
// the protocol of PyTorch 2.2 and later. Anyone can write there, so it holds no secret.
type torchStore struct {
	addr string
	conn net.Conn
}

// A request is one of these bytes and its arguments. A text is its length and its bytes.
const (
	storeValidate byte = 0
	storeSet      byte = 1
	storeGet      byte = 3
	storeCheck    byte = 5

	storeMagic   = 0x3C85F7CE
	storeKey     = "/goclust/v1/addrs"
	longestValue = 64 << 10
)

func appendText(request []byte, text string) []byte {
	return append(binary.NativeEndian.AppendUint64(request, uint64(len(text))), text...)
}

func (s *torchStore) post(ctx context.Context, addrs string) error {
	return s.talk(ctx, func() error {
		if _, err := s.conn.Write(appendText(appendText([]byte{storeSet}, storeKey), addrs)); err != nil {
			return err
		}
		// A set gets no answer of its own.
		held, err := s.holdsKey()
		if err == nil && !held {
			err = errors.New("it did not keep the address")
		}
		return err
	})
}

func (s *torchStore) read(ctx context.Context) (addrs string, err error) {
	err = s.talk(ctx, func() error {
		if held, err := s.holdsKey(); err != nil || !held {
			return err
		}
		if _, err := s.conn.Write(appendText([]byte{storeGet}, storeKey)); err != nil {
			return err
		}
		var size uint64
		if err := binary.Read(s.conn, binary.NativeEndian, &size); err != nil {
			return err
		}
		if size > longestValue {
			return fmt.Errorf("it claims a value of %d bytes", size)
		}
		value := make([]byte, size)
		if _, err := io.ReadFull(s.conn, value); err != nil {
			return err
		}
		addrs = string(value)
		return nil
	})
	return addrs, err
}

func (s *torchStore) holdsKey() (bool, error) {
	const keys, ready = 1, 0
	if _, err := s.conn.Write(appendText(binary.NativeEndian.AppendUint64([]byte{storeCheck}, keys), storeKey)); err != nil {
		return false, err
	}
	var answer [1]byte
	_, err := io.ReadFull(s.conn, answer[:])
	return answer[0] == ready, err
}

// talk runs exchange on the connection, which it opens if need be.
func (s *torchStore) talk(ctx context.Context, exchange func() error) (err error) {
	if s.conn == nil {
		if s.conn, err = handshake.Dial(ctx, s.addr); err == nil {
			_, err = s.conn.Write(binary.NativeEndian.AppendUint32([]byte{storeValidate}, storeMagic))
		}
	}
	if err == nil {
		err = handshake.Guard(ctx, s.conn, exchange)
	}
	if err != nil {
		s.close()
		return fmt.Errorf("torchrun's store at %s: %w", s.addr, err)
	}
	return nil
}

func (s *torchStore) close() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}
