//go:build rdma

package collectives_test

import (
	"testing"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/testkit/softroce"
)

func TestRDMAPatternsMatchSerialReference(t *testing.T) {
	t.Setenv(jobenv.Plaintext, "1") // so that the cards move long blocks themselves
	softroce.Need(t)
	setup{"rdma", []string{"rdma"}, override.Settings{}}.run(t, 3, tryPatterns(3, 2, 6000))
}
