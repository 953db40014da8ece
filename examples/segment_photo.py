"""Cut a photograph into regions from a few strokes, and draw the result.

The photograph is scikit-learn's china.jpg, by danielbuechele, under CC BY 2.0.
"""

import time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

import graphreg as gr

# For each region, its colour and its strokes as lines through (x, y) points.
REGIONS = {
    "sky": ("deepskyblue", [[(40, 160), (60, 30)], [(330, 40), (380, 190), (530, 190)]]),
    "pagoda": (
        "red",
        [
            [
                (205, 42),
                (203, 75),
                (140, 112),
                (160, 140),
                (120, 280),
                (290, 385),
                (345, 335),
                (250, 150),
            ]
        ],
    ),
    "water": ("blue", [[(365, 245), (390, 300), (525, 255)], [(10, 295), (50, 290)]]),
    "trees": (
        "lime",
        [
            [(20, 325), (140, 350), (240, 410)],
            [(335, 410), (420, 335), (570, 305), (605, 175)],
            [(5, 190), (10, 255), (55, 230)],
        ],
    ),
}

photo = load_sample_image("china.jpg")
drawn = np.full(photo.shape[:2], -1)
for region, (_, strokes) in enumerate(REGIONS.values()):
    for stroke in strokes:
        x, y = np.linspace(stroke[:-1], stroke[1:], 500).astype(int).reshape(-1, 2).T
        drawn[y, x] = region
marked = drawn >= 0

started = time.perf_counter()
graph = gr.grid_graph(photo, channel_axis=-1)
one_hot = np.eye(len(REGIONS))[drawn[marked]]
scores = gr.interpolate(graph, marked.ravel(), one_hot, mean_zero=False).values
segments = scores.argmax(axis=1).reshape(drawn.shape)
print(f"{drawn.size} pixels from {marked.sum()} marked in {time.perf_counter() - started:.2f} s")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.4), layout="constrained")
for axes, title in [(left, "Strokes"), (right, "Regions")]:
    axes.imshow(photo)
    axes.set_title(title)
    axes.axis("off")
for region, (colour, strokes) in enumerate(REGIONS.values()):
    for stroke in strokes:
        left.plot(*np.transpose(stroke), color=colour, linewidth=3)
    right.contourf(segments == region, [0.5, 1.5], colors=colour, alpha=0.45)
figure.savefig("segments.png", dpi=110)
print("saved segments.png")
