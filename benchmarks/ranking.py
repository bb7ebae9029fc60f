"""Whether a ranking can be believed, and what it costs.

python benchmarks/ranking.py planted|shuffled|stable|time|permutation
"""

import resource
import sys
import tempfile
import time
from itertools import combinations

import numpy as np
import pandas as pd
from corpora import DATA, corpus, describe_machine, timed

import nadakata

SEEDS = range(10)
NOISE = ["noise_fraction", "noise_whole", "noise_50_names", "noise_150_names"]
TWEETS, NGRAMS = DATA / "text" / "id-abusive.csv", ["tfidf-word-1", "tfidf-word-2", "tfidf-char-3"]


def rank_with_planted(seed, *, shuffle):
    """Each seed also draws the columns anew. The planted one is the class's number, blurred."""
    table, random = corpus("emodb"), np.random.default_rng(seed)
    rows = len(table)
    table["planted"] = pd.factorize(table.label)[0] + random.normal(0, 1.5, rows)
    table["twin"] = table.planted + random.normal(0, 0.2, rows)
    table["noise_fraction"], table["noise_whole"] = random.random(rows), random.integers(1000, size=rows)
    for names in (50, 150):
        table[f"noise_{names}_names"] = [f"name {one}" for one in random.integers(names, size=rows)]
    if shuffle:
        table["label"] = random.permutation(table.label)
    ranking = nadakata.rank(table, "prosody", ["planted", "twin", *NOISE], seed=seed)
    return ranking, ranking.features.set_index("feature")


def planted():
    found = clean = 0
    for seed in SEEDS:
        ranking, features = rank_with_planted(seed, shuffle=False)
        pair, noise = features.loc[["planted", "twin"]], features.loc[NOISE]
        found += pair.claimed.all() and pair.group_claimed.all() and pair.group.nunique() == 1
        clean += not (noise.claimed | noise.group_claimed).any()
        print(
            f"seed {seed}: line {ranking.line:.4f}, pair {pair.group_importance.iloc[0]:.4f}, "
            f"best noise {noise.importance.max():.4f} (impurity {noise.gini.max():.4f})",
            flush=True,
        )
    print(
        f"Of {len(SEEDS)} seeds, the pair is claimed and grouped in {found}; no noise is claimed in {clean}."
    )


def shuffled():
    clean = 0
    for seed in SEEDS:
        ranking, features = rank_with_planted(seed, shuffle=True)
        clean += not (features.claimed | features.group_claimed).any()
        best = max(features.importance.max(), features.group_importance.max())
        print(f"seed {seed}: line {ranking.line:.4f}, best {best:.4f}", flush=True)
    print(f"With labels shuffled, nothing is claimed in {clean} of {len(SEEDS)} seeds.")


def stable():
    tops = [set(nadakata.rank(corpus("emodb"), "prosody", seed=seed).groups.group[:5]) for seed in range(4)]
    print("Top 5 groups shared by each pair of seeds:", [len(a & b) for a, b in combinations(tops, 2)])


def time_taken():
    """From reading the sheet to writing the report. CPU time, since the forests grow in several threads."""
    from sklearn.tree import DecisionTreeClassifier

    fit, fits = DecisionTreeClassifier.fit, []

    def timed_fit(*arguments, **keywords):
        started = time.thread_time()
        tree = fit(*arguments, **keywords)
        fits.append(time.thread_time() - started)
        return tree

    DecisionTreeClassifier.fit, started = timed_fit, time.process_time()
    with tempfile.TemporaryDirectory() as out:
        ranking, wall = timed(lambda: nadakata.rank(TWEETS, NGRAMS, out=out, language="id"))
    cpu, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"{ranking.summary['features']:,} n-grams, UAR {ranking.summary['scores']['all']['value']:.1%}, "
        f"{ranking.groups.claimed.sum()} groups claimed: {wall:.0f} s, {peak / 1e9:.2f} GB. CPU time "
        f"{cpu:.0f} s, {cpu / sum(fits):.2f} times the {sum(fits):.0f} s of fitting its {len(fits):,} trees."
    )


def permutation(columns=200, repeats=3):
    """One forest of scikit-learn's defaults, and one core for both."""
    from scipy import sparse
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_selection import SelectKBest, chi2
    from sklearn.inspection import permutation_importance

    from nadakata.heads.forest import as_arrays
    from nadakata.heads.selection.permutation import HeldOut, added_losses
    from nadakata.text.ngrams import NgramFeatures
    from nadakata.text.sets import SETS

    table = pd.read_csv(TWEETS)
    y, train = (table.label == "toxic").to_numpy(int), np.arange(len(table)) % 5 > 0
    parts = [NgramFeatures(**SETS[name], language="id").fit(table.text[train]) for name in NGRAMS]
    X = sparse.hstack([part.transform(table.text) for part in parts], format="csr")
    X = SelectKBest(chi2, k=columns).fit(X[train], y[train]).transform(X)
    forest = RandomForestClassifier(random_state=0).fit(X[train], y[train])
    X, y, rows = X[~train].toarray(), y[~train], np.arange((~train).sum())

    def ours(donors):
        test = HeldOut(rows, np.eye(2)[y], np.full(len(rows), 0.5 / len(rows)), np.array(donors), rows * 0)
        return added_losses(as_arrays(forest), X, test, [np.arange(columns)])[0][0]

    # The permutations that scikit-learn draws for every column, given this seed.
    state = np.random.RandomState(np.random.RandomState(0).randint(2**31))
    order, same = rows.copy(), [rows]
    for _ in range(repeats):
        state.shuffle(order)
        same.append(same[-1][order])
    mine, quick = timed(lambda: ours(same[1:]))
    theirs, slow = timed(
        lambda: permutation_importance(
            forest, X, y, scoring="neg_brier_score", n_repeats=repeats, random_state=0
        )
    )
    print(
        f"scikit-learn {slow:.1f} s, nadakata {quick:.2f} s: {slow / quick:.1f} times as fast. With the same "
        f"permutations, the largest difference is {np.abs(mine - theirs.importances_mean).max():.0e}, "
        f"and the largest importance {mine.max():.4f}."
    )


if __name__ == "__main__":
    checks = {"time": time_taken} | {
        check.__name__: check for check in (planted, shuffled, stable, permutation)
    }
    checks[sys.argv[1]]()
    print(describe_machine())  # Last, since it imports torch, which would count as the ranking's memory.
