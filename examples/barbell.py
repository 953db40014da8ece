"""Bridle and Zhu's barbell: two Gaussian clouds in 3-D, joined by a bar, with one label in each.

As the points grow in number, the harmonic solution (p = 2) turns into two spikes on a plateau. For
p below d / (d - 1) = 1.5 the drop next to the labels vanishes, and that across the bar does not.
The limit is approached slowly at p = 1.4, and plainly at p = 1.2.
"""

import matplotlib.pyplot as plt
import numpy as np

import graphreg as gr

CENTRE, CLOUD_RADIUS, BAR_END, BAR_RADIUS = 4.0, 2.5, 2.0, 0.8
EXPONENTS = [2, 1.4, 1.2]
SIZES = [1_000, 4_000, 16_000, 64_000, 256_000]
DRAWN_SIZE = 64_000


def barbell(n, rng):
    """Point 0 is the centre of the left cloud, and point 1 that of the right."""
    on_bar = n // 10
    # Uncut, the clouds' tails would meet as n grows, and carry current past the bar.
    clouds = rng.normal(size=(2 * n, 3))
    clouds = clouds[np.linalg.norm(clouds, axis=1) < CLOUD_RADIUS][: n - on_bar]
    clouds[:2] = 0
    clouds[:, 0] += np.resize([-CENTRE, CENTRE], len(clouds))
    along = rng.uniform(-BAR_END, BAR_END, on_bar)
    across = BAR_RADIUS * np.sqrt(rng.random(on_bar)) * np.exp(2j * np.pi * rng.random(on_bar))
    return np.vstack([clouds, np.column_stack([along, across.real, across.imag])])


def drops(points, adjacency, voltages):
    """The largest drops from the two labels to a neighbour, summed; and the drop along the bar."""
    spikes = sum(np.abs(voltages[adjacency[[i]].indices] - voltages[i]).max() for i in (0, 1))
    x = points[:, 0]
    return spikes, np.median(voltages[x < -BAR_END]) - np.median(voltages[x > BAR_END])


figure, axes = plt.subplots(2, 2, figsize=(11, 6.5), layout="constrained")
measured = []
print(f"{'':7}{'drop next to the labels':>30}{'drop across the bar':>30}")
print(f"{'n':>7}" + "".join(f"{f'p = {p}':>10}" for p in EXPONENTS) * 2)
for n in SIZES:
    points = barbell(n, np.random.default_rng(0))
    graph = gr.knn_graph(points, 10, kernel="binary", symmetrize="max", connect=True)
    solutions = gr.p_voltages(graph, [0, 1], [1, 0], EXPONENTS)
    measured.append(np.transpose([drops(points, graph.adjacency, s.values) for s in solutions]))
    print(f"{n:7}" + "".join(f"{drop:10.3f}" for drop in measured[-1].flat))
    if n == DRAWN_SIZE:
        # The middle slice is drawn last, or the clouds would hide the labels' surroundings.
        order = np.argsort(-np.abs(points[:, 2]))
        for panel, p, solution in zip(axes[0], EXPONENTS, solutions, strict=False):
            colours = {"c": solution.values[order], "cmap": "coolwarm", "vmin": 0, "vmax": 1}
            dots = panel.scatter(*points[order, :2].T, s=2, **colours)
            panel.scatter([-CENTRE, CENTRE], [0, 0], s=120, facecolors="none", edgecolors="black")
            panel.set(title=f"p = {p}, {n:,} points", aspect="equal", xticks=[], yticks=[])
        figure.colorbar(dots, ax=axes[0], label="voltage", shrink=0.8)

titles = ["Drop next to the labels", "Drop across the bar"]
for panel, title, curves in zip(axes[1], titles, np.swapaxes(measured, 0, 1), strict=True):
    panel.semilogx(SIZES, curves, "o-", label=[f"p = {p}" for p in EXPONENTS])
    panel.set(title=title, xlabel="points", ylim=(0, None))
    panel.legend()
figure.savefig("barbell.png", dpi=110)
print("saved barbell.png")
