"""How much each candidate counts. `for_*` return the losses and the weights, a row for each."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from graphreg._estimators import decision
from graphreg._estimators.candidates import Candidate, Table, Trial

_STACKING_STEPS = 300


def for_classes(
    candidates: list[Candidate],
    trial: Trial,
    targets: Table,
    codes: decision.Codes,
    log_prior: Table,
) -> tuple[Table, Table]:
    """Weigh by the marginal likelihood times that of the held-out labels."""
    shares, informative = decision.smoothed_shares(codes), decision.informative_share(codes)
    fits = np.array([decision.log_likelihoods(h, codes, shares).max() for h in trial.held_out])
    # Where the labels can test nothing, the lowest powers with the longest reach are the safest.
    is_bold = np.array([c.power > 2 or c.modes >= len(shares) for c in candidates])
    log_prior = log_prior - 3 * (1 - informative) ** 2 * is_bold
    log_weights = informative * (np.nan_to_num(trial.evidence) + fits[:, None]) + log_prior[:, None]
    return class_losses(trial, targets), softmax(log_weights, axis=0)


def class_losses(trial: Trial, targets: Table) -> Table:
    """The scores have no unit, so this is what the best multiple of them leaves unexplained."""
    agreement = np.einsum("mkc,kc->m", trial.held_out, targets).clip(0) ** 2
    losses = 1 - agreement / ((trial.held_out**2).sum(axis=(1, 2)) * (targets**2).sum() + 1e-100)
    return np.asarray(losses)[:, None]


def for_values(trial: Trial, targets: Table, log_prior: Table) -> tuple[Table, Table]:
    """Stack: find the blend with the best held-out likelihood, held towards the prior by entropy.

    Unlike a choice of the best, that gains from candidates whose errors differ.
    """
    k, losses, weights = len(targets), [], []
    for output, evidence in enumerate(trial.evidence.T):
        column = trial.held_out[:, :, output] - targets[:, output]
        losses.append(np.mean(column**2, axis=1))
        # Held-out errors miss a model's rare wild values, which its marginal likelihood foresees.
        known = ~np.isnan(evidence)
        prior = log_prior + np.where(known, evidence - evidence.max(where=known, initial=-1e300), 0)
        products = column @ column.T / k + 1e-100
        logits = prior - np.log(products.diagonal() / products.diagonal().min()) * 2
        for _ in range(_STACKING_STEPS):
            blend = softmax(logits)
            slopes = products @ blend
            slopes /= max(slopes @ blend, 1e-100)
            # Mirror descent on k/2 log(loss) + 2 KL(blend, prior), with steps that a blend of
            # far worse candidates cannot upset.
            logits -= np.clip(slopes - 1 + 2 / k * (logits - prior), -1, 1) / (1 + 2 / k)
        weights.append(softmax(logits))
    return np.transpose(losses), np.transpose(weights)
