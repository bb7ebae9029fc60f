"""Standard test functions for the samplers' benchmark, all to be minimised."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Function:
    name: str
    formula: Callable
    bounds: list

    def __call__(self, trial):
        point = [trial.suggest_float(f"x{place}", *ends) for place, ends in enumerate(self.bounds)]
        return float(self.formula(np.array(point)))


def branin(x):
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


_DEPTHS = np.array([1.0, 1.2, 3.0, 3.2])
_STEEPNESS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(x):
    return -_DEPTHS @ np.exp(-(_STEEPNESS * (x - _CENTRES) ** 2).sum(axis=1))


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean())) - np.exp(np.cos(2 * np.pi * x).mean())


FUNCTIONS = [
    Function("branin-2", branin, [(-5, 10), (0, 15)]),
    Function("hartmann-6", hartmann, [(0, 1)] * 6),
    Function("rosenbrock-4", rosenbrock, [(-5, 10)] * 4),
    Function("ackley-8", ackley, [(-5, 10)] * 8),
]
