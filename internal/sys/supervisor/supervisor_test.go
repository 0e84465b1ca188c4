package supervisor

import (
	"net"
	"path/filepath"
	"testing"
)

func TestNotify(t *testing.T) {
	name := filepath.Join(t.TempDir(), "s")
	t.Setenv(Socket, name)
	Notify("STATUS=nobody listens yet")
	manager, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: name, Net: "unixgram"})
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	Notify("READY=1\nSTATUS=up")
	buf := make([]byte, 100)
	n, err := manager.Read(buf)
	if got := string(buf[:n]); err != nil || got != "READY=1\nSTATUS=up" {
		t.Errorf("got %q, %v", got, err)
	}
}
