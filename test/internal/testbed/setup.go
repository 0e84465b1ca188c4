package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/goclust/goclust/internal/testkit/need"
)

// subnet is one of those reserved for documentation.
const subnet = "198.51.100."

const headScript = `
hostname head
ip link set dev lo up
ip link add name switch type bridge
ip address add ` + HeadAddr + `/24 dev switch
ip link set dev switch up
echo ready
`

// hostScript runs in the host's folder, with its name and the path of sshd.
const hostScript = `
hostname "$1"
ip link set dev lo up
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir -m 755 /run/sshd
mount --bind passwd /etc/passwd
mount --bind hosts /etc/hosts
"$2" -D -e -f "$PWD/sshd_config" &
`

func (b *Bed) startHost(number int) *Host {
	b.t.Helper()
	name := "node" + strconv.Itoa(number)
	dir := filepath.Join(b.dir, name)
	h := &Host{Name: name, Addr: subnet + strconv.Itoa(number), Home: filepath.Join(dir, "home"), number: number, bed: b}
	b.write(name+"/home/.bashrc", "")
	b.write(name+"/passwd", "root:*:0:0::"+h.Home+":"+need.Program(b.t, "bash")+"\nsshd:*:100:65534::/run/sshd:/bin/false\n")
	// As on Debian, a host's own name leads to loopback.
	b.write(name+"/hosts", "127.0.0.1 localhost\n127.0.1.1 "+name+"\n")
	b.newKey(filepath.Join(dir, "key"))
	b.write(name+"/sshd_config", fmt.Sprintf(`HostKey "%s/key"
AuthorizedKeysFile "%s"
PermitRootLogin prohibit-password
PasswordAuthentication yes
StrictModes no
UsePAM no
PidFile none
`, dir, b.write(name+"/authorized_keys", b.publicKey(b.Key))))

	b.t.Cleanup(func() {
		if h.box != nil {
			h.box.stop()
		}
	})
	h.PowerOn()
	return h
}

// configureSSH gives the head an ssh that reads only the bed's files. It must be a
// wrapper, because ssh finds ~/.ssh without looking at HOME.
func (b *Bed) configureSSH() {
	b.t.Helper()
	var config, known strings.Builder
	for _, h := range b.Hosts {
		fmt.Fprintf(&config, "Host %s\n\tHostName %s\n", h.Name, h.Addr)
		fmt.Fprintf(&known, "%s %s", h.Addr, b.publicKey(filepath.Join(b.dir, h.Name, "key")))
	}
	fmt.Fprintf(&config, `Host *
	IdentityFile "%s"
	IdentitiesOnly yes
	IdentityAgent none
	UserKnownHostsFile "%s"
	GlobalKnownHostsFile /dev/null
	KexAlgorithms curve25519-sha256
`, strings.ReplaceAll(b.Key, "%", "%%"), strings.ReplaceAll(b.KnownHosts, "%", "%%"))
	b.write(filepath.Base(b.KnownHosts), known.String())
	b.Configure(config.String())
	if err := os.Symlink(need.Program(b.t, "ssh"), filepath.Join(b.dir, "ssh")); err != nil {
		b.t.Fatal(err)
	}
	b.write("bin/ssh", "#!/bin/sh\nexec \"${0%/*}/../ssh\" -F \"${0}_config\" \"$@\"\n")
}

func (b *Bed) newKey(path string) {
	b.t.Helper()
	output(b.t, exec.CommandContext(b.t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path))
}

func (b *Bed) publicKey(path string) string {
	b.t.Helper()
	key, err := os.ReadFile(path + ".pub")
	if err != nil {
		b.t.Fatal(err)
	}
	return string(key)
}
