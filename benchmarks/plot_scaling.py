"""Draws docs/scaling.png from the saved runs of bench_scaling.py."""

from pathlib import Path

import matplotlib.pyplot as plt
import ratios

if __name__ == "__main__":
    saved = ratios.saved_timings()
    runs = [saved[name]["graphreg"] for name in saved if name.startswith("size/")]
    runs.sort(key=lambda run: run["edges"])
    edges = [run["edges"] for run in runs]
    figure, panels = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    curves = {
        "seconds, matrix to solution": [run["seconds"] for run in runs],
        "peak MB, points to solution": [run["memory"] / 1e6 for run in runs],
    }
    for panel, (label, costs) in zip(panels, curves.items(), strict=True):
        panel.loglog(edges, costs, "o-", label="graphreg")
        panel.loglog(edges, [costs[-1] * m / edges[-1] for m in edges], ":", label="linear")
        panel.set(xlabel="edges of a 3-D 10-NN graph", ylabel=label)
    panels[0].legend()
    figure.savefig(Path(__file__).parents[1] / "docs" / "scaling.png", dpi=90)
