package collective

import "github.com/goclust/goclust/cmd/libmpi/internal/object"

func mpiBarrier(call *object.Call, comm *object.Comm) error {
	c := collective{comm: comm, kind: barrier}
	return c.run(call, nil)
}

func mpiIbarrier(call *object.Call, comm *object.Comm) (*object.Request, error) {
	c := collective{comm: comm, kind: barrier}
	return c.start(call, nil)
}

func mpiBarrierInit(_ *object.Call, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	c := collective{comm: comm, kind: barrier}
	return c.persist(nil)
}
