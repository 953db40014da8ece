"""Prints the paper's and the poster's tables as Markdown, with the printed values in brackets."""

import argparse
import tomllib
from pathlib import Path

import numpy as np
from tables import paper, poster

TITLES = {
    "test": "error on the unlabelled points",
    "training": "error on the labels",
    "gap": "the difference of those errors",
    "bound": "Theorem 1 as printed",
}


def print_table(title, header, row_names, ours, printed):
    rows = [header, ["---"] * len(header)]
    for name, *pair in zip(row_names, ours, printed, strict=True):
        rows.append([str(name), *(f"{a:.2f} [{b:.2f}]" for a, b in zip(*pair, strict=True))])
    print(f"### {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows))
    differences = np.abs(ours - printed)[np.isfinite(ours)]
    rms = np.sqrt(np.mean(differences**2))
    print(f"Differences: {rms:.3f} RMS, {differences.max():.3f} at most.\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="a folder that holds ionosphere.npz and mnist.npz; by default they come from OpenML",
    )
    parser.add_argument("--only", choices=[*paper.DATA_SETS, "poster"])
    arguments = parser.parse_args()
    printed = tomllib.loads(Path(__file__).with_name("printed.toml").read_text())

    header = ["Labels", *(f"gamma = {gamma}" for gamma in printed["gammas"])]
    for name, theirs in printed["paper"].items():
        if arguments.only not in (None, name):
            continue
        graph, y = paper.DATA_SETS[name](arguments.data)
        print(f"## {name}\n\nThe graph's lambda_1 is {graph.spectral_gap():.3f}.\n")
        ours = paper.tables(graph, y, theirs["labels"], printed["gammas"], theirs["lambda1"])
        for number, (kind, title) in enumerate(TITLES.items(), theirs["first_table"]):
            print_table(
                f"Table {number}: {title}", header, theirs["labels"], ours[kind], theirs[kind]
            )

    if arguments.only in (None, "poster"):
        names, theirs = zip(*printed["poster"].items(), strict=True)
        ours = np.array([poster.error_percentages(name) for name in names])
        print("## The poster\n")
        print_table("Error in percent", ["Set", *poster.METHODS], names, ours, theirs)


main()
