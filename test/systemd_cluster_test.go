//go:build cluster && linux

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// bootScript makes systemd process 1 of new namespaces. It sees only the test's units,
// users and /etc, and can change nothing of the machine's but its own cgroup.
const bootScript = `
ip link set dev lo up
mount --bind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
mount -t sysfs -o ro sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var
mount -t tmpfs tmpfs /dev/shm
mount --bind console /dev/console 2>/dev/null || true
mount --bind bin /usr/local/bin
mount --bind home /srv
mount --bind etc /etc
exec env -i container=test SYSTEMD_UNIT_PATH=/etc/units SYSTEMD_GENERATOR_PATH=/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none \
	"$1" --system --unit=basic.target --log-target=console
`

const serverUnit, joinUnit = "goclust.service", "goclust-join.service"

// bootedSystem is a real systemd that holds the example units, as they are.
type bootedSystem struct {
	t   *testing.T
	dir string
	pid int
}

func bootSystem(t *testing.T, files map[string]string) *bootedSystem {
	t.Helper()
	if os.Geteuid() != 0 {
		need.Skip(t, "needs root, to make namespaces")
	}
	need.Program(t, "systemctl")
	s := &bootedSystem{t: t, dir: t.TempDir()}
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for name, text := range files {
		s.write(name, text)
	}
	s.write("console", "")
	s.write("etc/passwd", "root:x:0:0::/:/bin/sh\ngoclust:x:61234:61234::/srv:/bin/sh\n")
	s.write("etc/group", "root:x:0:\ngoclust:x:61234:\n")
	s.write("etc/os-release", "ID=test\n")
	s.write("etc/machine-id", strings.Repeat("a", 32)+"\n")
	for _, target := range []string{"sysinit", "basic", "network-online", "shutdown"} {
		s.write("etc/units/"+target+".target", "[Unit]\nDefaultDependencies=no\n")
	}
	for _, unit := range []string{serverUnit, joinUnit} {
		s.write("etc/units/"+unit, read("../examples/systemd/"+unit))
		s.write("etc/units/"+unit+".d/log.conf", "[Service]\nStandardOutput=append:/srv/log\n") // there is no journal
	}
	s.write("home/model.gguf", read(storiesModel(t)))
	writeProgram(t, s.folder("bin"), "goclust", read(bin))
	begin(t, exec.CommandContext(t.Context(), "chown", "-R", "61234:61234", s.folder("home"))).succeeds()

	cmd := exec.CommandContext(t.Context(), "unshare", "--net", "--uts", "--ipc", "--cgroup", "--pid", "--mount-proc", "--kill-child",
		"sh", "-ec", bootScript, "sh", need.Program(t, "systemd"))
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: newCgroup(t), Setsid: true, Pdeathsig: syscall.SIGKILL}
	manager := begin(t, cmd)
	s.pid = cmd.Process.Pid
	t.Cleanup(func() {
		_ = cmd.Wait()
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(s.dir, "home/log"))
			t.Logf("systemd said:\n%s%s\nthe units said:\n%s", manager.stderr.String(), read(filepath.Join(s.dir, "console")), log)
		}
	})
	waitUntil(t, "systemd to boot", func() bool {
		// Before that, systemctl would reach the machine's own systemd.
		name, _ := os.ReadFile("/proc/" + strings.Join(childrenOf(s.pid), "") + "/comm")
		return string(name) == "systemd\n" && s.command("systemctl", "is-active", "basic.target").Run() == nil
	})
	return s
}

// newCgroup returns the descriptor of one inside this process's own, and removes it after the test.
func newCgroup(t *testing.T) int {
	t.Helper()
	mounts, _ := exec.CommandContext(t.Context(), "findmnt", "-nfo", "TARGET", "-t", "cgroup2").Output()
	groups, _ := os.ReadFile("/proc/self/cgroup")
	_, own, _ := strings.Cut("\n"+string(groups), "\n0::")
	if len(mounts) == 0 || own == "" {
		need.Skip(t, "needs cgroup v2")
	}
	own, _, _ = strings.Cut(own, "\n")
	path, err := os.MkdirTemp(filepath.Join(strings.TrimSpace(string(mounts)), own), "goclust-test-") //nolint:usetesting // It is no ordinary folder.
	if err != nil {
		need.Skip(t, "needs leave to make a cgroup: %v", err)
	}
	group, err := os.Open(path)
	t.Cleanup(func() {
		group.Close()
		waitUntil(t, "the cgroup to empty", func() bool { return exec.Command("find", path, "-depth", "-type", "d", "-delete").Run() == nil })
	})
	if err != nil {
		t.Fatal(err)
	}
	return int(group.Fd())
}

func (s *bootedSystem) folder(name string) string {
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(path, 0o755); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *bootedSystem) write(name, text string) {
	mode := os.FileMode(0o644)
	if filepath.Base(name) == "secret" {
		mode = 0o600
	}
	if err := os.WriteFile(filepath.Join(s.folder(filepath.Dir(name)), filepath.Base(name)), []byte(text), mode); err != nil {
		s.t.Fatal(err)
	}
}

func (s *bootedSystem) command(args ...string) *exec.Cmd {
	return exec.CommandContext(untilHung(s.t), "nsenter", slices.Concat(
		[]string{"-t", strconv.Itoa(s.pid), "--net", "--mount", "--cgroup", fmt.Sprintf("--pid=/proc/%d/ns/pid_for_children", s.pid), "--"}, args)...)
}

func (s *bootedSystem) run(args ...string) string {
	s.t.Helper()
	return strings.TrimSpace(begin(s.t, s.command(args...)).succeeds())
}

func (s *bootedSystem) property(unit, name string) string {
	s.t.Helper()
	return s.run("systemctl", "show", "--value", "-p", name, unit)
}

func (s *bootedSystem) await(name, suffix string) {
	s.t.Helper()
	waitUntil(s.t, fmt.Sprintf("the server's %s to end in %q", name, suffix), func() bool { return strings.HasSuffix(s.property(serverUnit, name), suffix) })
}

// talk has bash connect to the server, as descriptor 3, and run a script.
func (s *bootedSystem) talk(script string) *exec.Cmd {
	return s.command("bash", "-ec", "exec 3<>/dev/tcp/127.0.0.1/8080; "+script)
}

func (s *bootedSystem) get(path string) string {
	s.t.Helper()
	return begin(s.t, s.talk(`printf 'GET `+path+` HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3; cat <&3`)).succeeds()
}

func TestUnitsUnderSystemd(t *testing.T) {
	t.Parallel()
	s := bootSystem(t, map[string]string{
		"etc/goclust/env":             "MODEL=/srv/model.gguf\nGOCLUST_ACCEPT=7070\nGOCLUST_SPLIT=tensor\nSERVER=127.0.0.1:7070\n",
		"etc/goclust/hosts":           hostA + "\n",
		"home/.config/goclust/secret": "sixteen-or-more-letters\n",
	})
	s.run("env", "SYSTEMD_UNIT_PATH=/etc/units", "systemd-analyze", "verify", "--man=no", "/etc/units/"+serverUnit, "/etc/units/"+joinUnit)

	s.run("systemctl", "start", serverUnit)
	if health := s.get("/health"); !strings.HasPrefix(health, "HTTP/1.0 200") {
		t.Fatalf("once started, the server says %q", health)
	}
	s.await("StatusText", "ranks on 1 of 1 host")

	first := s.property(serverUnit, "MainPID")
	s.write("etc/goclust/hosts", hostA+"\n"+hostB+"\n")
	s.run("systemctl", "reload", serverUnit)
	s.await("StatusText", "ranks on 2 of 2 hosts")

	s.run("systemctl", "start", joinUnit)
	waitUntil(t, "a third rank", func() bool { return strings.Count(s.get("/cluster"), `"state":"working"`) == 3 })
	s.run("systemctl", "stop", joinUnit)
	if result := s.property(joinUnit, "Result"); result != "success" || s.property(serverUnit, "MainPID") != first {
		t.Errorf("the joiner ended in %q, or the server has been restarted", result)
	}

	s.run("kill", "-KILL", first)
	s.await("NRestarts", "1")
	s.await("SubState", "running")

	// This request is open, with its body still to come, when the stop begins.
	const body = `{"prompt": "Once", "max_tokens": 8}`
	client := s.talk(fmt.Sprintf(`printf 'POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n`+
		`Expect: 100-continue\r\nConnection: close\r\nContent-Length: %d\r\n\r\n' >&3; read -r line <&3; echo "$line"; cat >&3; cat <&3`, len(body)))
	send, err := client.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	request := begin(t, client)
	request.awaitLines(1)
	s.run("systemctl", "stop", "--no-block", serverUnit)
	s.await("ActiveState", "deactivating")
	fmt.Fprint(send, body)
	send.Close()
	if answer := request.succeeds(); !strings.Contains(answer, `"finish_reason":"length"`) {
		t.Errorf("the open request got %q", answer)
	}
	s.await("ActiveState", "inactive")
	if result := s.property(serverUnit, "Result"); result != "success" {
		t.Errorf("the server ended in %q", result)
	}
}
