// Package transport moves bytes between two ranks, over the fastest link that
// both have:
//
//   - shm is a pair of rings in shared memory, for ranks on one Linux host.
//   - rdma is InfiniBand or RoCE, in a program that imports transport/rdma.
//   - tcp is a raw socket, kept out of Go's network poller and driven by the
//     goroutine that waits for it.
//   - mux is a yamux stream. It is several times slower, but needs only a
//     reliable stream of bytes beneath it.
//
// A program steers it with a [Config], as a field of ranks.Config.
package transport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/internal/link/rdmalink"
)

// Config says how ranks may reach each other.
type Config struct {
	// Links names the links that this rank may use, among "shm", "rdma", "tcp"
	// and "mux". Each pair takes the fastest that both allow. Empty allows all.
	Links []string

	// Interface confines listeners to one address: that of an interface such as
	// "eth0", IPv4 if it has both kinds, or the one in a subnet such as
	// "10.0.0.0/24" or "fd00::/64". Of a comma-separated list, each host takes
	// the first that it has. Empty offers every address.
	Interface string

	// Ports confines listeners to a range such as "7000-7099". A host needs one
	// port for each of its ranks, and rank 0's host one more.
	Ports string

	// Data between hosts is encrypted and authenticated. Plaintext turns that off
	// for each pair in which both ranks set it.
	Plaintext bool

	// Encrypt also covers this rank's sockets within a host, and wins over the
	// Plaintext of either rank.
	Encrypt bool

	// Compress says when data sent over tcp and mux is compressed, without loss:
	// "auto" where the link is slow enough for that to save time, "on" whenever
	// the data shrinks, or "off". Empty means "auto". Only "on" looks for repeats
	// in encrypted data, where their lengths could give away a secret.
	Compress string

	// RDMA overrides what the rdma link would choose. It is a comma-separated list
	// of devices or ports to use, such as "mlx5_0" or "mlx5_0:1", "gid=INDEX" and
	// "mtu=BYTES".
	RDMA string

	_ [0]func()
}

// links lists the fastest first.
var links = []string{"shm", "rdma", "tcp", "mux"}

// resolved returns c with its own list of links, or what is wrong with it.
func (c Config) resolved() (Config, error) {
	for _, name := range c.Links {
		if !slices.Contains(links, name) {
			return c, fmt.Errorf("unknown link %q; choose among %s", name, strings.Join(links, ", "))
		}
	}
	if !slices.Contains([]string{"", "auto", "on", "off"}, c.Compress) {
		return c, fmt.Errorf("unknown setting %q for compression; choose auto, on or off", c.Compress)
	}
	if _, err := rdmalink.ParseChoice(c.RDMA); err != nil {
		return c, err
	}
	if len(c.Links) == 0 {
		c.Links = links
	}
	c.Links = slices.Clone(c.Links)
	return c, nil
}
