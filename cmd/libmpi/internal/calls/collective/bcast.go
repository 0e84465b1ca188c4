package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func (c *collective) bcast(buf buffer, root int) error {
	c.kind = broadcast
	isRoot, isLeaf, err := c.setRoot(root)
	if err == nil && (isRoot || isLeaf) {
		err = buf.view(&c.dst, &bcastArgs, 1)
	}
	return err
}

func mpiBcast(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, root int, comm *object.Comm) error {
	c := collective{comm: comm}
	return c.run(call, c.bcast(buffer{buf, count, datatype}, root))
}

func mpiIbcast(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, root int, comm *object.Comm) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.bcast(buffer{buf, count, datatype}, root))
}

func mpiBcastInit(_ *object.Call, buf abi.Address, count int, datatype *object.Datatype, root int, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.bcast(buffer{buf, count, datatype}, root))
}
