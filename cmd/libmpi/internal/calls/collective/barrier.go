package collective

import "github.com/goclust/goclust/cmd/libmpi/internal/object"

func (c *collective) barrier() error {
	c.kind = barrier
	return nil
}

func mpiBarrier(call *object.Call, comm *object.Comm) error {
	c := collective{comm: comm}
	return c.run(call, c.barrier())
}

func mpiIbarrier(call *object.Call, comm *object.Comm) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.barrier())
}

func mpiBarrierInit(_ *object.Call, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.barrier())
}
