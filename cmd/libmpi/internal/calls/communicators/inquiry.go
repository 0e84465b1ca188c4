package communicators

import "github.com/goclust/goclust/cmd/libmpi/internal/object"

func mpiCommRank(_ *object.Call, comm *object.Comm) (int, error) { return comm.Rank, nil }

func mpiCommSize(_ *object.Call, comm *object.Comm) (int, error) { return comm.Size, nil }
