"""SMAC3 on the samplers' problems. Run it in an environment with smac, once the tables are filled.

python benchmarks/samplers_smac.py SEEDS > smac.jsonl
"""

import json
import sys
import tempfile
from pathlib import Path

from ConfigSpace import Categorical, ConfigurationSpace, EqualsCondition, Float, Integer
from samplers_functions import FUNCTIONS
from samplers_tables import TABLES, Table
from smac import HyperparameterOptimizationFacade, Scenario

TRIALS = 100


class Given:
    """Answers a problem's questions from one of SMAC's configurations."""

    def __init__(self, configuration):
        self.suggest_float = self.suggest_int = self.suggest_categorical = lambda key, *_: configuration[key]


def space_of(problem, seed):
    space = ConfigurationSpace(seed=seed)
    if not isinstance(problem, Table):
        space.add([Float(f"x{place}", ends) for place, ends in enumerate(problem.bounds)])
        return space
    values = {setting.key: setting.values for setting in problem.settings}
    for setting in problem.settings:
        places = list(range(len(setting.values)))
        space.add(
            Integer(setting.key, (0, places[-1])) if setting.ordered else Categorical(setting.key, places)
        )
        for key, value in setting.when.items():
            space.add(EqualsCondition(space[setting.key], space[key], values[key].index(value)))
    return space


def run(problem, seed):
    values = []

    def target(configuration, seed=0):
        values.append(problem(Given(configuration)))
        return values[-1]

    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(
            space_of(problem, seed),
            output_directory=Path(folder),
            deterministic=True,
            n_trials=TRIALS,
            seed=seed,
        )
        HyperparameterOptimizationFacade(scenario, target, logging_level=False).optimize()
    return values


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        for problem in [*TABLES, *FUNCTIONS]:
            print(
                json.dumps({"problem": problem.name, "seed": seed, "values": run(problem, seed)}), flush=True
            )
