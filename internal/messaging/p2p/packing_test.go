package p2p

import (
	"errors"
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// fullRing has room only for Write.
type fullRing struct{ scriptRing }

func (*fullRing) Reserve(int) []byte { return nil }

// The link stalls in the header, in a piece, between two, and in the padding.
func TestRevokedSendOfAViewCompletesItsFrame(t *testing.T) {
	const rows, size = 2*linkPiece/3 + 1, 2*linkPiece + 1
	original := pattern(4 * rows)
	var packed []byte
	for row := range slices.Chunk(original, 4) {
		packed = append(packed, row[:3]...)
	}
	want := slices.Concat(
		encode(frame.Header{Kind: frame.Offer, ID: 1, Size: size}, nil),
		encode(frame.Header{Kind: frame.Data, ID: 1}, packed))
	const headers = 2 * frame.Block
	for _, room := range []int{headers - 9, headers + 5, headers + linkPiece, headers + linkPiece + 7, headers + size + 1} {
		for _, ringed := range []bool{false, true} {
			s := scripted{job: new(quietJob), conn: &scriptConn{room: room}}
			if ringed {
				s = s.attach(t, &fullRing{scriptRing{scriptConn: s.conn}})
			} else {
				s = s.attach(t, s.conn)
			}
			array, r := elem.Span{Bytes: slices.Clone(original)}, new(Request)
			chosen, _ := array.Elements().Strided(rows, 3, 4)
			s.Start(r, &Transfer{Send: true, Member: 1, Buf: array.Choose(chosen)})
			s.play(encode(frame.Header{Kind: frame.Accept, ID: 1, Size: size}, nil), 0)
			s.Revoke(errors.New("test"))
			if _, err := r.Wait(t.Context()); !errors.Is(err, ErrRevoked) {
				t.Fatalf("got %v", err)
			}
			clear(array.Bytes)
			s.play(nil, len(want))
			if !slices.Equal(s.conn.written, want) {
				t.Errorf("stalled after %d bytes, with a ring %t, it wrote %d wrong ones for %d", room, ringed, len(s.conn.written), len(want))
			}
		}
	}
}
