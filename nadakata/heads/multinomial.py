"""scikit-learn's `newton-cg` fit of a few classes to a large sparse matrix, in under half its time.

It aims its steps and stops by the same rules. The gain is in the products: SciPy multiplies by one
vector four times as fast as by three, and the classes' weights add up to zero, so the last class is free.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax

from nadakata.heads.scorers import LinearScorer, Matrix

_TOLERANCE = 1e-4
_MOST_STEPS, _MOST_INNER_STEPS, _MOST_HALVINGS = 100, 200, 30


def fit_multinomial(X: Matrix, y: np.ndarray, weights: np.ndarray, c: float) -> LinearScorer:
    """`y` counts the classes from 0, and `c` is scikit-learn's `C`."""
    loss = _Loss(X, y, weights, c)
    point = np.zeros((y.max() + 1, X.shape[1] + 1), X.dtype)
    value, chances = loss.at(point)
    for _ in range(_MOST_STEPS):
        gradient = loss.gradient(point, chances)
        if np.abs(gradient).max() <= _TOLERANCE:
            break
        step = _newton_step(gradient, loss.curvature(chances))
        for _ in range(_MOST_HALVINGS):
            if (reached := loss.at(point + step))[0] < value:
                break
            step /= 2
        else:
            break  # Only rounding is left.
        point, (value, chances) = point + step, reached
    return LinearScorer(point[:, :-1].T, point[:, -1])


class _Loss:
    """The mean cross-entropy plus the penalty. A point has a line a class: its weights, and then its bias."""

    def __init__(self, X: Matrix, y: np.ndarray, weights: np.ndarray, c: float) -> None:
        self._X, self._transposed = X, X.T
        self._shares = (weights / weights.sum()).astype(X.dtype)
        self._truth = y == np.arange(y.max() + 1)[:, None]
        self._penalty = float(1 / (c * weights.sum()))

    def at(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and each class's probability in each row."""
        logs = log_softmax(self._scores(point).astype(np.float64), axis=0)
        size = np.square(point[:, :-1]).sum(dtype=np.float64)
        misfit = -(logs * self._truth).sum(axis=0) @ self._shares
        return misfit + self._penalty * size / 2, np.exp(logs).astype(point.dtype)

    def gradient(self, point: np.ndarray, chances: np.ndarray) -> np.ndarray:
        return self._slopes(chances - self._truth, point)

    def curvature(self, chances: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The product with the Hessian."""

        def times(direction: np.ndarray) -> np.ndarray:
            moves = self._scores(direction)
            return self._slopes(chances * (moves - (chances * moves).sum(axis=0)), direction)

        return times

    def _scores(self, point: np.ndarray) -> np.ndarray:
        return _with_last([self._X @ line[:-1] + line[-1] for line in point[:-1]])

    def _slopes(self, errors: np.ndarray, point: np.ndarray) -> np.ndarray:
        lines = zip(errors[:-1] * self._shares, point[:-1], strict=True)
        return _with_last(
            [np.append(self._transposed @ own + self._penalty * line[:-1], own.sum()) for own, line in lines]
        )


def _with_last(lines: list[np.ndarray]) -> np.ndarray:
    return np.stack([*lines, -sum(lines)])


def _newton_step(gradient: np.ndarray, curvature: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """By conjugate gradients, roughly while far from the least loss and more exactly near it."""
    steepness = np.abs(gradient).sum()
    enough = min(0.5, np.sqrt(steepness)) * steepness
    step, residual, direction = np.zeros_like(gradient), -gradient, -gradient
    size = np.vdot(residual, residual)
    for _ in range(_MOST_INNER_STEPS):
        if np.abs(residual).sum() <= enough:
            break
        image = curvature(direction)
        if (bend := np.vdot(direction, image)) <= 0:
            break
        step += size / bend * direction
        residual -= size / bend * image
        size, last_size = np.vdot(residual, residual), size
        direction = residual + size / last_size * direction
    return step
