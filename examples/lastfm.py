"""Predict the countries of LastFM users in Asia from their friendships and 5% of the countries.

The data is Rozemberczki and Sarkar's: https://snap.stanford.edu/data/feather-lastfm-social.html
"""

import argparse
import time
from pathlib import Path

import pandas as pd

import graphreg as gr

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("edges", type=Path, help="the CSV of friendships")
parser.add_argument("targets", type=Path, help="the CSV of countries")
arguments = parser.parse_args()

edges = pd.read_csv(arguments.edges)
countries = pd.read_csv(arguments.targets, index_col="id")["target"]
known = countries.sample(frac=0.05, random_state=0)

graph = gr.Graph.from_pandas(edges, *edges.columns)
started = time.perf_counter()
predicted = pd.Series(gr.GraphClassifier().fit(graph, known).transduction_, graph.names)
seconds = time.perf_counter() - started

right = (predicted == countries).drop(known.index)
print(f"{graph}: {len(known)} labels, {right.mean():.1%} right in {seconds:.1f} s")
