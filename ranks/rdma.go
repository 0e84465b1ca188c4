package ranks

import (
	"fmt"
	"log/slog"
	"sync"

	"github.com/goclust/goclust/internal/link"
	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/elem"
)

// Register says that buf, or parts of it, will be sent or received again and
// again. Under transport.Config.Plaintext, the rdma link then has the network card
// read and write it in place, where it would otherwise copy. Other links ignore
// it, and it costs them nothing. A View with gaps is copied all the same.
//
// buf stays in memory until release is called. Call that once no call uses buf
// and, if buf does not come from Go's heap, before unmapping it.
func Register[B Buffer](buf B) (release func()) {
	span := elem.SpanOf(buf)
	if span.GPU != nil { // it goes through pinned memory, which is registered
		return func() {}
	}
	return rdmalink.Pin(span.Bytes)
}

func (j *job) warnOfFallback(logger *slog.Logger, peer int) {
	logger.WarnContext(j.life, fmt.Sprintf("%v reaches %v by %s, not rdma: %s",
		j.Name(j.rank), j.Name(peer), j.endpoint.Link(peer), j.endpoint.Fallback(peer)))
}

// warnOfHostsWithoutRDMA has rank 0 tell of the first of some ranks, for the whole job.
func (j *job) warnOfHostsWithoutRDMA(logger *slog.Logger, ranks []int) {
	if j.rank != 0 {
		return
	}
	for _, peer := range ranks {
		if peer != 0 && !j.bothHaveRDMA(peer) && j.endpoint.Fallback(peer) != "" {
			j.warnOfFallback(logger, peer)
			return
		}
	}
}

// noteEncryptedRDMA has rank 0 say what the default costs, for the whole job.
func (j *job) noteEncryptedRDMA(logger *slog.Logger) {
	if j.rank == 0 && j.endpoint.EncryptsRDMA() {
		logger.InfoContext(j.life, "data on rdma is encrypted, which holds each rank to the few GB/s that one core can encrypt; "+
			"on a fabric that you trust, --plaintext (GOCLUST_PLAINTEXT=1) lets the cards move it at their own speed, and without copies")
	}
}

func (j *job) bothHaveRDMA(peer int) bool {
	return j.self.Offer.RDMA && j.directory.hasRDMA(peer)
}

// attach returns what takes each new connection. The lower rank of a pair whose
// probe has failed says so, unless it has said so of another.
func (j *job) attach(logger *slog.Logger) func(int, link.Conn, error) {
	var once sync.Once
	return func(peer int, conn link.Conn, err error) {
		if err == nil && j.rank < peer && j.bothHaveRDMA(peer) && j.endpoint.Fallback(peer) != "" {
			once.Do(func() { j.warnOfFallback(logger, peer) })
		}
		j.engine.Attach(peer, conn, err)
	}
}
