"""Whether a clip scores the same from the cache, after reloading, and alone or in a batch.

python benchmarks/agreement.py
"""

import tempfile

import numpy as np
import pandas as pd
from corpora import corpus

import nadakata


def compare(name, one, other):
    gap = np.abs(one.filter(regex="p_").to_numpy() - other.filter(regex="p_").to_numpy()).max()
    same = np.mean(one.predicted.to_numpy() == other.predicted.to_numpy())
    print(f"{name}: {len(one)} clips, probabilities within {gap:.1g}, same class for {same:.0%}", flush=True)


def main():
    table = corpus("emodb")
    held_out = table.speaker.isin(["03", "16"])
    model, new = nadakata.train(table[~held_out], retranscribe=True), table[held_out][["file"]][::2]
    fresh = model.score(new, cache=False)
    model.score(new)
    compare("from the cache", fresh, model.score(new))
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        compare("reloaded", fresh, nadakata.load(folder).score(new))
    for precision, count in (("auto", len(new)), ("float32", 16)):
        batch = model.score(new, cache=False, precision=precision)
        alone = [model.score(new[row : row + 1], cache=False, precision=precision) for row in range(count)]
        compare(f"alone, {precision}", batch[:count], pd.concat(alone))


if __name__ == "__main__":
    main()
