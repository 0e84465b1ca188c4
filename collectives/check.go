package collectives

import (
	"errors"
	"fmt"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

// reject fails a collective whose arguments are wrong on this rank.
func reject(c *ranks.Comm, name frame.Collective, reason error) error {
	return p2p.Reject(c, name.String(), reason)
}

func sameStart(a, b []byte) bool { return len(a) > 0 && len(b) > 0 && &a[0] == &b[0] }

func checkRoot(c *ranks.Comm, root int) error {
	if root < 0 || root >= c.Size() {
		return fmt.Errorf("there is no rank %d to be the root; ranks run from 0 to %d", root, c.Size()-1)
	}
	return nil
}

// checkAlike wants the same number and type of elements in dst and src.
func checkAlike(dst, src *elem.Span) error {
	if dst.Type != src.Type || dst.Size() != src.Size() {
		return fmt.Errorf("dst holds %d %v and src %d %v; make them alike", dst.Len(), dst.Type, src.Len(), src.Type)
	}
	return nil
}

// checkReduction is for a reduction that leaves as many elements as it takes.
func checkReduction(dst, src *elem.Span, op elem.Op) error {
	if err := fold.Check(src.Type, op); err != nil {
		return err
	}
	// A buffer with a Layout is packed apart, so it may overlap the other in any way.
	if dst.Layout == nil && src.Layout == nil && elem.Overlap(dst.Bytes, src.Bytes) && !sameStart(dst.Bytes, src.Bytes) {
		return errors.New("dst overlaps part of src; pass the same buffer or separate ones")
	}
	return checkAlike(dst, src)
}

// sumCounts returns the sum of the argument that has a name, if it holds a
// count for each rank.
func sumCounts(c *ranks.Comm, name string, counts []int) (total int, err error) {
	if len(counts) != c.Size() {
		return 0, fmt.Errorf("there are %d %s; give one for each of %d ranks", len(counts), name, c.Size())
	}
	for rank, count := range counts {
		if count < 0 || count > elem.MaxCount-total {
			return 0, fmt.Errorf("%s[%d] is %d; give a number of elements, from 0 to what a buffer can hold", name, rank, count)
		}
		total += count
	}
	return total, nil
}
