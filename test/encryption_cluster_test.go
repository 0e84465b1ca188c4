//go:build cluster

package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/cable"
	"github.com/goclust/goclust/test/internal/testbed"
)

// newCable joins two hosts that have one name, as new boards do.
func newCable(t *testing.T) *cable.Cable {
	needNamespaces(t)
	link, err := cable.New(t.Context(), "ip addr add 192.0.2.$N/24 dev eth0; echo raspberrypi >/proc/sys/kernel/hostname")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(link.Close)
	return link
}

// generateAcross returns rank 0 of a tensor split, once rank 1 has ended. The ranks
// meet on port 7000.
func generateAcross(t *testing.T, link *cable.Cable, model string, env ...string) *launched {
	var sides []*launched
	for side := range 2 {
		cmd := link.Command(untilHung(t), side, bin, "generate", "-m", model, "--split", "tensor", "-t", "1", "--temp", "0", "-n", "40", "--ignore-end")
		cmd.Env = slices.Concat(os.Environ(), env, []string{
			fmt.Sprint("GOCLUST_RANK=", side), "GOCLUST_SIZE=2", "GOCLUST_ADDR=192.0.2.1:7000", "GOCLUST_SECRET=s", "GOCLUST_CACHE=" + t.TempDir(),
		})
		sides = append(sides, begin(t, cmd))
	}
	sides[1].wait()
	return sides[0]
}

// sharedStretches counts the places at which a capture repeats 32 bytes of weights.
func sharedStretches(capture string, model []byte) (n int) {
	const length = 32
	stretches := map[string]bool{}
	for stretch := range slices.Chunk(model, length) {
		if len(slices.Compact(slices.Sorted(slices.Values(stretch)))) > length/2 { // not zeros, nor the like
			stretches[string(stretch)] = true
		}
	}
	for at := range len(capture) - length {
		if stretches[capture[at:at+length]] {
			n++
		}
	}
	return n
}

func TestEmbeddingsCannotBeReadOffTheNetwork(t *testing.T) {
	t.Parallel()
	tcpdump, link, model := need.Program(t, "tcpdump"), newCable(t), tinyModel(t)
	weights, err := os.ReadFile(model)
	if err != nil {
		t.Fatal(err)
	}
	for setting, readable := range map[string]bool{"GOCLUST_PLAINTEXT=": false, "GODEBUG=cpu.aes=off": false, "GOCLUST_PLAINTEXT=1": true} {
		tap := begin(t, link.Command(untilHung(t), 1, tcpdump, "-i", "eth0", "-n", "-U", "--immediate-mode", "-s", "2048", "-w", "-"))
		waitUntil(t, "the capture to start", func() bool { return strings.Contains(tap.stderr.String(), "listening on") })
		generateAcross(t, link, model, setting).result()
		waitUntil(t, "the capture to hold the job's data", func() bool { return len(tap.stdout.String()) > 50_000 })
		tap.signal(os.Interrupt)
		if n := sharedStretches(tap.result(), weights); (n > 0) != readable {
			t.Errorf("with %s, the network carried %d stretches of the model", setting, n)
		}
	}
}

func TestAChangedByteOnALinkIsNamedAndChangesNoText(t *testing.T) {
	t.Parallel()
	need.Program(t, "nft")
	link, model := newCable(t), tinyModel(t)
	want := generateAcross(t, link, model).result()
	// A sum on its way to rank 0 has an exponent changed, wherever its floats lie. So do
	// the next packets, since on a busy machine the first may be a duplicate that TCP drops.
	const damage = `nft -f - <<-END
		table ip damage {
			chain arriving {
				type filter hook prerouting priority 0
				tcp dport != 7000 meta length > 360 numgen inc mod 1000000 60-69 @th,1600,32 set 0x40404040 counter
			}
		}
	END`
	if _, err := link.Run(t.Context(), 0, damage); err != nil {
		t.Fatal(err)
	}
	first := generateAcross(t, link, model)
	status, got, log := first.wait(), first.stdout.String(), first.stderr.String()
	if !strings.HasPrefix(want, got) || status == 0 && got != want || !strings.Contains(log, "record was damaged") {
		t.Errorf("got status %d, %q and the log %q; want %q", status, got, log, want)
	}
}

func TestAChangedByteInAHeartbeatIsNamedAsDamage(t *testing.T) {
	t.Parallel()
	need.Program(t, "nft")
	bed := testbed.New(t, 3)
	log, ranks := survivorsByHand(t, bed, "", 2)
	bed.Hosts[0].Run(fmt.Sprintf(`nft 'add table ip damage; add chain ip damage arriving { type filter hook prerouting priority 0; }; `+
		`add rule ip damage arriving ip saddr %s tcp dport 7070 meta length > 80 @th,320,32 set 0x40404040'`, bed.Hosts[2].Addr))
	for _, process := range ranks {
		process.wait()
	}
	wantNamed(t, log, time.Now(), 2, "is cut off, as an encrypted record was damaged", 0, 1)
	log.wantSurvivors(t, 0, 1)
}
