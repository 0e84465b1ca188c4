package launch

import (
	"context"
	"net"
	"os/exec"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/link/outage"
)

// reach reports whether a silent host may still be there. It opens a connection
// to its sshd, with no login, which could ask for a key to be touched.
func (h *host) reach(ctx context.Context) bool {
	if h.local {
		return false
	}
	addr := h.sshdAddr(ctx)
	if addr == "" {
		return true
	}
	return outage.Reaches(ctx, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	})
}

// sshdAddr returns the address that ssh dials for the host, or "" unless it does
// so in the plain way that we can.
func (h *host) sshdAddr(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, h.launcher.job.LostAfter/4)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ssh", append([]string{"-G"}, destination(h.share.Host)...)...)
	cmd.WaitDelay = 200 * time.Millisecond
	out, err := cmd.Output()
	config := make(map[string]string)
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		config[key] = value
	}
	for _, key := range []string{"proxyjump", "proxycommand", "bindaddress", "bindinterface"} {
		if config[key] != "" {
			return ""
		}
	}
	if err != nil || config["hostname"] == "" {
		return ""
	}
	return net.JoinHostPort(config["hostname"], config["port"])
}

// markLostByRanks spares the wait for a silent host, once the ranks have lost one of its own.
func (r *run) markLostByRanks(rank int) {
	if h := r.hostOf(rank); h != nil {
		h.silence.LostByOthers()
	}
}
