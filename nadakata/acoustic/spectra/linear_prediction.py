"""Linear prediction of many frames at once. Every tensor has a row a coefficient, and a column a frame."""

from typing import NamedTuple

import torch
from torch import Tensor

_QUIETEST = 1e-10
_NOISE_SHARE = 1e-9  # Keeps the recursion stable on a pure tone.
_MATRICES_AT_ONCE = 16_384  # cuSOLVER is reported to fail above about 32,000.


class LinearPredictor(NamedTuple):
    """An all-pole model of each frame.

    `coefficients` are a1 to ap of the polynomial 1 + a1/z + ..., and `error` the power it leaves.
    """

    coefficients: Tensor
    reflections: Tensor
    error: Tensor


def levinson(autocorrelation: Tensor) -> LinearPredictor:
    """The predictor that fits `autocorrelation`, by the Levinson-Durbin recursion."""
    error = autocorrelation[0] * (1 + _NOISE_SHARE) + _QUIETEST
    coefficients, reflections = torch.zeros_like(autocorrelation[1:]), torch.zeros_like(autocorrelation[1:])
    for n in range(len(coefficients)):
        backwards = coefficients[:n].flip(0)
        reflection = -(autocorrelation[n + 1] + (backwards * autocorrelation[1 : n + 1]).sum(0)) / error
        coefficients[:n].addcmul_(backwards, reflection)
        coefficients[n] = reflections[n] = reflection
        error = error * (1 - reflection**2)
    return LinearPredictor(coefficients, reflections, error)


def cepstrum(predictor: LinearPredictor, count: int) -> Tensor:
    """The first `count` terms of the cosine series of the model's log power, from the constant on."""
    a = predictor.coefficients
    a = torch.cat([a, a.new_zeros(max(0, count - len(a)), a.shape[1])])
    scaled = a.new_zeros(count, a.shape[1])  # Each term times its number.
    for n in range(1, count):
        scaled[n] = -n * a[n - 1] - (scaled[1:n] * a[: n - 1].flip(0)).sum(0)
    numbers = torch.arange(1, count, device=a.device)[:, None]
    return torch.cat([predictor.error.log()[None], scaled[1:] / numbers])


def line_frequencies(predictor: LinearPredictor) -> Tensor:
    """The line spectral frequencies in radians, ascending, for an even order.

    Twice their cosines are the eigenvalues of two small tridiagonal matrices (Geronimus' relations), so
    no search for roots can miss a close pair.
    """
    inner = -predictor.reflections.T
    ones = inner.new_ones(len(inner), 1)
    found = []
    for sign in (1, -1):
        alpha = torch.cat([0 * ones, -ones, inner, sign * ones], dim=1)
        even, odd = alpha[:, ::2], alpha[:, 1::2]
        diagonal = (1 - odd) * even[:, 1:] - (1 + odd) * even[:, :-1]
        beside = ((1 - odd[:, :-1]) * (1 - even[:, 1:-1] ** 2) * (1 + odd[:, 1:])).clamp_min(0).sqrt()
        matrices = diagonal.diag_embed() + beside.diag_embed(-1)
        values = torch.cat([torch.linalg.eigvalsh(some) for some in matrices.split(_MATRICES_AT_ONCE)])
        found.append(values[:, :-1] if sign == 1 else values[:, 1:])  # Without the fixed root at 0 or pi.
    return (torch.cat(found, dim=1) / 2).clamp(-1, 1).acos().sort(dim=1).values.T
