package testbed

import (
	"fmt"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/goclust/goclust/internal/testkit/need"
)

// PowerOn boots a host that is off, and returns once its sshd answers. It has its
// old address, keys and home folder, and nothing else of its last life.
func (h *Host) PowerOn() {
	b := h.bed
	b.t.Helper()
	h.box = startSandbox(b.t, filepath.Join(b.dir, h.Name), hostScript, h.Name, need.Program(b.t, "sshd"))
	h.box.await(b.t, "Server listening on 0.0.0.0")
	b.onHead("ip", "link", "add", "name", h.Name, "up", "master", "switch", "type", "veth",
		"peer", "name", "eth0", "address", fmt.Sprintf("02:00:00:00:00:%02x", h.number), "netns", strconv.Itoa(h.box.pid))
	h.Run("ip address add " + h.Addr + "/24 dev eth0; ip link set dev eth0 up")
}

// PowerOff ends all that runs on the host, and none of it gets to say so.
func (h *Host) PowerOff() {
	h.bed.t.Helper()
	h.bed.onHead("ip", "link", "delete", "dev", h.Name)
	h.box.stop()
}

// Reboot is PowerOff and PowerOn.
func (h *Host) Reboot() {
	h.bed.t.Helper()
	h.PowerOff()
	h.PowerOn()
}

// Freeze stops every process on the host, sshd too. Its kernel still answers.
func (h *Host) Freeze() { h.box.signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (h *Host) Thaw() { h.box.signal(syscall.SIGCONT) }
