import numpy as np
import pytest
from scipy import sparse

from nadakata.heads.selection import columns
from nadakata.heads.selection.columns import columns_per_set
from nadakata.heads.selection.forests import Labels
from nadakata.ranking import folds
from nadakata.ranking.correlated import agreed_groups, correlated_groups
from nadakata.ranking.findings import find
from nadakata.ranking.folds import ColumnLayout
from nadakata.ranking.inventory import Inventory
from nadakata.ranking.sources import CategorySource, NgramSource, NumberSource
from nadakata.ranking.study import Effort, PermutationStudy
from nadakata.text.ngrams import NgramFeatures

ROWS = np.arange(160)
SPEAKERS = ROWS // 16
SLIGHT = Effort(trees=10, compared_trees=2, shuffled_trees=2, repeats=3, shuffled_repeats=1, shuffles=19)


@pytest.fixture(autouse=True)
def _few_trees(monkeypatch):
    monkeypatch.setattr(columns, "_TREES", 2)


def study_of(inventory, labels, count=2):
    splits = [(ROWS[SPEAKERS % count != fold], ROWS[SPEAKERS % count == fold]) for fold in range(count)]
    return PermutationStudy(ColumnLayout(inventory.sources), labels, SPEAKERS, splits, SLIGHT, 0)


def test_nothing_is_learnt_from_a_test_speaker(monkeypatch):
    """Changes all that the test speakers hold, and watches all that forests and groups are made from."""
    train, test = ROWS[SPEAKERS < 7], ROWS[SPEAKERS >= 7]

    def drawn(seed):
        random = np.random.default_rng(seed)
        values = np.where(random.random((160, 4)) < 0.2, np.nan, random.normal(seed, 1, (160, 4)))
        texts = [" ".join(random.choice(list("abcdefghijk"), 30)) for _ in ROWS]
        texts = np.array([text.replace(" ", "", 60).replace("k", " ") for text in texts], dtype=object)
        return values, texts, random.integers(8 + seed, size=160), random.integers(2, size=160)

    def watched(seed):
        values, texts, codes, targets = own = drawn(0)
        for kept, other in zip(own, drawn(seed), strict=True):
            kept[test] = other[test]
        inventory, ngrams, seen = Inventory(), NgramFeatures("tfidf", "char", (3, 3)), []
        inventory.add_measures("measures", "audio", "", values, list("abcd"), list("abcd"))
        inventory.add_terms("letters", "text", NgramSource(ngrams, ngrams.count(texts)), characters=True)
        inventory.add_column("kind", CategorySource(codes, list("abcdefghi")))

        def spy(function):
            def watching(X, other, *rest):
                seen.append([sparse.csr_matrix(X).toarray(), getattr(other, "targets", 0)])
                return function(X, other, *rest)

            return watching

        with monkeypatch.context() as patch:
            for module, name in (
                (folds, "grow_forest"),
                (columns, "grow_forest"),
                (folds, "correlated_groups"),
            ):
                patch.setattr(module, name, spy(getattr(module, name)))
            effort = Effort(2, 2, 2, 1, 1, shuffles=0)
            study = PermutationStudy(
                ColumnLayout(inventory.sources), Labels(targets, 2), SPEAKERS, [(train, test)], effort, 0
            )
            results = study.run(inventory.masks(), cores=1, progress=False)
        assert len(inventory.features) > study.room, "the first cut is not exercised"
        return seen, results.predictions["letters"]

    (before, predicted), (after, changed) = watched(0), watched(1)
    assert len(before) > 10
    np.testing.assert_equal(before, after)
    assert (predicted != changed).any()


def test_a_trait_of_speakers_is_found_with_one_speaker_a_fold():
    random, inventory = np.random.default_rng(0), Inventory()
    inventory.add_column("age", NumberSource(SPEAKERS[:, None] + random.normal(0, 0.1, (160, 1))))
    inventory.add_column("noise", NumberSource(random.random((160, 1))))
    study = study_of(inventory, Labels(SPEAKERS * 1e-9, None), count=10)
    study._shuffled = []
    losses = study.run({}, cores=1, progress=False).losses
    age, noise = sum(fold.alone.sum(axis=0) for fold in losses) / study.labels.guessing_losses.sum()
    assert age > 0.3 > 0.1 > abs(noise)


def test_cores_do_not_change_the_result_and_overlapping_sets_share_features():
    values, inventory = np.random.default_rng(0).normal(size=(160, 3)), Inventory()
    inventory.add_measures("ab", "audio", "one", values[:, :2], ["a", "b"], ["a", "b"])
    inventory.add_measures("ac", "audio", "one", values[:, ::2], ["a", "c"], ["a", "c"])
    labels = Labels((values[:, 0] > 0).astype(int), 2)
    one, two = (
        find(study_of(inventory, labels), inventory, ["low", "high"], None, cores=cores, progress=False)
        for cores in (1, 2)
    )
    assert one.features.equals(two.features)
    assert one.curve.equals(two.curve)
    assert one.features.query("claimed")[["feature", "set", "direction"]].values.tolist() == [
        ["a", "ab", "higher in high"]
    ]
    assert len(one.features) == 3
    assert sorted(one.sets.overlaps) == ["ab", "ac"]
    # The other set holds `a` too, and must not bring it back.
    assert (one.sets.lost_low > 0.2).all()


def test_groups_join_correlated_features_but_not_chance_matches_of_rare_values():
    random = np.random.default_rng(0)
    first, kinds = random.normal(size=160), np.eye(40)[ROWS % 40]
    X = np.column_stack(
        [first, random.normal(size=160), 0.2 * random.normal(size=160) - first, kinds[:, 0], kinds]
    )
    features = np.r_[:4, [4] * 40]
    for form in (np.asarray, sparse.csr_matrix):
        groups = correlated_groups(form(X.astype(np.float32)), features)
        assert groups[0] == groups[2]
        assert len(set(groups)) == 4


def test_groups_are_those_of_most_folds():
    groups = [np.array(one) for one in ([0, 0, 1], [0, 0, 0], [0, 1, 2])]
    assert agreed_groups([np.arange(3)] * 3, groups, 3).tolist() == [0, 0, 1]


def test_a_wide_set_does_not_crowd_out_the_others():
    assert columns_per_set([39, 50_000, 9000], 2000).tolist() == [39, 980, 980]
    assert columns_per_set([39, 700], 2000).tolist() == [39, 700]
