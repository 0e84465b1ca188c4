package status

import (
	"io"
	"net"
	"testing"

	"github.com/goclust/goclust/internal/link/handshake"
)

func TestAJobOfAnotherVersionIsNamed(t *testing.T) {
	_, id := newJob()
	go handshake.Serve(frozen(t, id), func(conn net.Conn) {
		defer conn.Close()
		_, _ = conn.Write([]byte{version + 1})
		_, _ = io.Copy(io.Discard, conn)
	})
	if got := verdicts(t, id); got != errVersion.Error() {
		t.Errorf("got %q", got)
	}
}
