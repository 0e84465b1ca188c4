package rdmalink

import "testing"

type forgotten []*Region

func (f *forgotten) Forget(r *Region) { *f = append(*f, r) }

func TestARegionHoldsExactlyItsBytesUntilReleased(t *testing.T) {
	memory := make([]byte, 30)
	var told, stopped forgotten
	defer Watch(&told)()
	Watch(&stopped)()
	release := Pin(memory[10:20])
	for from := range 30 {
		for to := from + 1; to <= 30; to++ {
			if got, want := Find(memory[from:to]) != nil, from >= 10 && to <= 20; got != want {
				t.Errorf("finding [%d:%d] gives %v", from, to, got)
			}
		}
	}
	region := Find(memory[10:20])
	release()
	release()
	if Find(memory[10:20]) != nil || len(told) != 1 || told[0] != region || len(stopped) != 0 {
		t.Errorf("after release: found %v, told %v and %v", Find(memory[10:20]), told, stopped)
	}
}

func TestTheSameBytesStayARegionUntilTheLastRelease(t *testing.T) {
	memory := make([]byte, 30)
	var told forgotten
	defer Watch(&told)()
	first, second := Pin(memory), Pin(memory)
	region := Find(memory)
	first()
	if Find(memory) != region || len(told) != 0 {
		t.Errorf("after one release: found %v, told %v", Find(memory), told)
	}
	second()
	if Find(memory) != nil || len(told) != 1 {
		t.Errorf("after both: found %v, told %v", Find(memory), told)
	}
}
