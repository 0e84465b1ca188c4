"""Hands work to the other ranks through mpi4py's pool."""

from mpi4py.futures import MPIPoolExecutor

if __name__ == "__main__":
    with MPIPoolExecutor() as pool:
        print(list(pool.map(abs, [0, -1, 2, -3])))
