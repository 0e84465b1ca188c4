//go:build rdma

package transport

import (
	"testing"

	"github.com/goclust/goclust/internal/testkit/softroce"
	_ "github.com/goclust/goclust/transport/rdma"
)

func TestRDMAConformance(t *testing.T) {
	softroce.Need(t)
	testConformance(t, map[string]Config{
		"rdma":           {Links: []string{"rdma"}, Plaintext: true},
		"rdma encrypted": {Links: []string{"rdma"}},
	})
}
