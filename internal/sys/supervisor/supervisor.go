// Package supervisor tells a service manager, such as systemd, how this process is doing.
package supervisor

import (
	"net"
	"os"
	"time"
)

// Socket is the variable in which the manager names its socket.
const Socket = "NOTIFY_SOCKET"

// sendTime keeps a manager that does not read from holding up its service.
const sendTime = time.Second

// Notify sends lines such as "READY=1" and "STATUS=loading", as sd_notify(3) does.
// With no manager it does nothing. A failure is left to the manager to report,
// as the absence of what it waits for.
func Notify(state string) {
	name := os.Getenv(Socket)
	if name == "" {
		return
	}
	conn, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Name: name, Net: "unixgram"})
	if err != nil {
		return
	}
	defer conn.Close()
	_ = conn.SetWriteDeadline(time.Now().Add(sendTime))
	_, _ = conn.Write([]byte(state))
}
