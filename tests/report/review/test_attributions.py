import pytest

from nadakata.report.review.rows import largest_attributions, word_weights


@pytest.mark.parametrize(
    ("words", "attributions", "weights"),
    [
        (["Ass, ", "a ", "class ", "assistant"], {'"ass"': 1, "louder": 5}, [1, 0, 0, 0]),
        (["pay\n", "now ", "or ", "pay"], {'"Pay  now"': 2, '"or"': -0.5}, [1, 1, -0.5, 0]),
        (["STRASSE ", "f***ing ", "x"], {'"Straße"': 1, '"f***ing"': 1, '"x"': 0.1}, [1, 1, 0]),
        (["你", "是", "笨", "蛋"], {'"笨蛋"': 1}, [0, 0, 1, 1]),
        (["faint"], {'"faint"': 0.01, '""': 3}, [0]),
        ([], {'"absent"': 1}, []),
    ],
)
def test_words_take_the_attributions_of_the_phrases_that_hold_them(words, attributions, weights):
    assert word_weights(words, attributions) == weights


def test_the_largest_attributions_are_listed_from_raising_to_lowering():
    assert largest_attributions({"a": -3, "b": 0.1, "c": 1.234, "d": 2}) == [("d", 2), ("c", 1.23), ("a", -3)]
