"""Label scikit-learn's 1,797 digits from three examples of each, and draw the result."""

import time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import graphreg as gr

X, digits = load_digits(return_X_y=True)
rng = np.random.default_rng(0)
labelled = np.concatenate([rng.choice(np.flatnonzero(digits == d), 3, False) for d in range(10)])

y = np.full(len(X), -1)
y[labelled] = digits[labelled]

model = gr.GraphClassifier()
started = time.perf_counter()
predicted = model.fit(X, y).transduction_
seconds = time.perf_counter() - started

unlabelled = np.setdiff1d(np.arange(len(X)), labelled)
accuracy = np.mean(predicted[unlabelled] == digits[unlabelled])
summary = f"{len(labelled)} labels: {accuracy:.1%} of {len(unlabelled)} right in {seconds:.3f} s"
print(summary)

figure, axes = plt.subplots(10, 20, figsize=(10, 5.8))
for digit, row in enumerate(axes):
    given = labelled[digits[labelled] == digit]
    found = rng.choice(unlabelled[predicted[unlabelled] == digit], 17, replace=False)
    for cell, i in zip(row, [*given, *found], strict=True):
        colours = "Blues" if i in given else "Greys" if digits[i] == digit else "Reds"
        cell.imshow(X[i].reshape(8, 8), cmap=colours)
        cell.axis("off")
figure.suptitle(
    f"{summary}\nEach row: the labels (blue), then a sample given that class (red if wrong)"
)
figure.savefig("digits.png", dpi=110, bbox_inches="tight")
print("saved digits.png")
