"""Label a large graph that is stored as shards of edges, on MPI ranks or on one machine.

    python sharded.py write FOLDER                          # makes up the shards
    mpiexec -n 4 python -m mpi4py sharded.py solve FOLDER
    python sharded.py solve-alone FOLDER                    # the single-machine solver

The graph joins random points of the unit square to their 10 nearest neighbours, in no useful
order. A point's class is the side of a wavy line that it lies on, and 1,000 classes are known.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
import scipy.sparse

import graphreg as gr

SHARDS, LABELS = 16, 1000


def write(folder, n):
    rng = np.random.default_rng(0)
    points = rng.random((n, 2))
    upper = scipy.sparse.triu(gr.knn_graph(points).adjacency).tocoo()
    folder.mkdir(parents=True, exist_ok=True)
    for shard in range(SHARDS):
        part = slice(shard, None, SHARDS)
        edges = np.column_stack([upper.row[part], upper.col[part]])
        np.savez(folder / f"edges-{shard:02}.npz", edges=edges, weights=upper.data[part])
    np.save(folder / "classes.npy", points[:, 1] > 0.5 + 0.25 * np.sin(12 * points[:, 0]))


def read_edges(files):
    edges, weights = [np.empty((0, 2), np.int32)], [np.empty(0)]
    for file in files:
        with np.load(file) as shard:
            edges.append(shard["edges"])
            weights.append(shard["weights"])
    return np.concatenate(edges), np.concatenate(weights)


def peak_gigabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def show(graph, build_seconds, report, right, peak):
    print(
        f"{graph.n_vertices} vertices, {graph.n_edges} edges: {right / graph.n_vertices:.2%} right"
    )
    print(f"read and built in {build_seconds:.1f} s; solved in {report.seconds:.1f} s")
    print(f"{report.iterations} iterations; peak memory of a process {peak:.2f} GB")


def solve(files, classes):
    from mpi4py import MPI

    from graphreg import distributed

    comm = MPI.COMM_WORLD
    started = time.perf_counter()
    my_files = files[comm.rank :: comm.size]
    graph = distributed.Graph.from_edges(*read_edges(my_files), n_vertices=len(classes))
    build_seconds = time.perf_counter() - started

    my_labelled = np.arange(comm.rank, LABELS, comm.size)
    solution = distributed.interpolate(graph, my_labelled, classes[my_labelled], mean_zero=False)

    right = comm.reduce(np.sum((solution.values > 0.5) == classes[solution.vertices]))
    peak = comm.reduce(peak_gigabytes(), MPI.MAX)
    if comm.rank == 0:
        show(graph, build_seconds, solution.report, right, peak)


def solve_alone(files, classes):
    started = time.perf_counter()
    graph = gr.Graph.from_edges(*read_edges(files), n_vertices=len(classes))
    build_seconds = time.perf_counter() - started
    solution = gr.interpolate(graph, np.arange(LABELS), classes[:LABELS], mean_zero=False)
    right = np.sum((solution.values > 0.5) == classes)
    show(graph, build_seconds, solution.report, right, peak_gigabytes())


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("step", choices=["write", "solve", "solve-alone"])
parser.add_argument("folder", type=Path)
parser.add_argument("--vertices", type=int, default=5_000_000, help="how many to write")
arguments = parser.parse_args()

if arguments.step == "write":
    if arguments.vertices < LABELS:
        parser.error(f"--vertices must be at least {LABELS}")
    write(arguments.folder, arguments.vertices)
elif shards := sorted(arguments.folder.glob("edges-*.npz")):
    step = solve if arguments.step == "solve" else solve_alone
    step(shards, np.load(arguments.folder / "classes.npy", mmap_mode="r"))
else:
    parser.error(f"{arguments.folder} has no shards; run the step write first")
