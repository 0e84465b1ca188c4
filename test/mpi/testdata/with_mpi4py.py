"""Uses mpi4py as programs do, and checks each result."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from mpi4py import MPI
from mpi4py.util import dtlib, pkl5

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
after, before = (rank + 1) % size, (rank - 1) % size
assert MPI.Get_library_version().startswith("goclust")
assert MPI.Query_thread() == MPI.THREAD_MULTIPLE

# Objects, which mpi4py moves with matched probes and a communicator that it keeps in an attribute.
assert world.bcast({"from": rank}, root=size - 1) == {"from": size - 1}
assert world.allgather(str(rank)) == [str(r) for r in range(size)]
assert world.allreduce([rank]) == list(range(size))
assert world.sendrecv(("ring", rank), after, source=before) == ("ring", before)
assert world.alltoall([(rank, r) for r in range(size)]) == [(r, rank) for r in range(size)]
long = pkl5.Intracomm(world).bcast(np.arange(1 << 20) if rank == 0 else None)
assert long.sum() == (1 << 19) * ((1 << 20) - 1)

# Arrays.
values = np.full(100_000, rank + 1.0)
world.Iallreduce(MPI.IN_PLACE, values).Wait()
assert (values == size * (size + 1) / 2).all()

record = np.dtype([("id", "i4"), ("position", "f8", 3)], align=True)
record_type = dtlib.from_numpy_dtype(record).Commit()
records = np.zeros(size, record)
world.Allgather([np.array([(rank, [rank] * 3)], record), record_type], [records, record_type])
assert (
    records["id"].tolist() == list(range(size))
    and (records["position"][:, 2] == records["id"]).all()
)
record_type.Free()


def concatenate_digits(left: MPI.buffer, right: MPI.buffer, _datatype: MPI.Datatype) -> None:
    a, b = np.frombuffer(left, "i8"), np.frombuffer(right, "i8")
    b[:] = [int(f"{x}{y}") for x, y in zip(a, b, strict=True)]


op, digits = MPI.Op.Create(concatenate_digits, commute=False), np.array([rank + 1])
world.Allreduce(MPI.IN_PLACE, digits, op)
assert str(digits[0]) == "".join(str(r + 1) for r in range(size))
op.Free()

ring = world.Create_cart([size], periods=[True])
assert ring.neighbor_allgather(rank) == [before, after]
ring.Free()

# A shared counter.
win, one, ticket = MPI.Win.Allocate(8, 8, comm=world), np.ones(1, "i8"), np.zeros(1, "i8")
np.frombuffer(win, "i8")[:] = 0
world.Barrier()
win.Lock(0, MPI.LOCK_SHARED)
win.Fetch_and_op(one, ticket, 0)
win.Unlock(0)
assert sorted(world.allgather(int(ticket[0]))) == list(range(size))
win.Free()

with ThreadPoolExecutor(4) as pool:
    got = pool.map(lambda tag: world.sendrecv(tag * rank, after, tag, None, before, tag), range(4))
    assert list(got) == [tag * before for tag in range(4)]

for attempt, wanted, phrase in [
    (lambda: world.send(0, dest=size), MPI.ERR_RANK, "MPI_Send"),
    (lambda: MPI.File.Open(world, "unused"), MPI.ERR_UNSUPPORTED_OPERATION, "MPI_File_open"),
]:
    try:
        attempt()
    except MPI.Exception as error:
        assert error.Get_error_class() == wanted and phrase in str(error), error
    else:
        raise AssertionError(f"{phrase} did not fail")

world.Barrier()
if rank == 0:
    print("passed on", size)
