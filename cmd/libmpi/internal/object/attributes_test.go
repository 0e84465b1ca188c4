//go:build mpi

package object

import (
	"sync"
	"testing"
)

func TestThreadsThatSetOneKeyLeaveOneAttribute(t *testing.T) {
	var attributes Attributes
	key := new(Key)
	key.Publish()
	defer key.Free()
	var setting sync.WaitGroup
	for range 8 {
		setting.Go(func() {
			for i := range 5000 {
				if err := attributes.Set(0, Attribute{Key: key, Value: i, Integer: true}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	setting.Wait()
	if n := len(attributes.all); n != 1 {
		t.Errorf("the key has %d attributes", n)
	}
}
