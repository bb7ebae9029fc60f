import pandas as pd
import pytest

from nadakata.text.language_id.for_tokens import guess_language

CASES = {
    "id": [
        "bajingan",
        "gk",
        "Rp50.000",
        "50rb",
        "seratus",
        "goblooook",
        "anak2",
        "utangnya",
        "tolong transfer ke account saya",
        "di mana",
    ],
    "en": ["you", "don't", "five", "idiots", "shut up", "nooo", "I said halo to the man", "f*** off"],
    None: [
        "",
        "105",
        "😡",
        "xyz",
        "kamu you",
        "Das will ich am Montag nicht",
        "no eres muy listo",
        "Je ne suis pas là",
        "你是笨蛋",
        "Ты дурак, no",
    ],
}


@pytest.mark.parametrize(
    ("text", "language"), [(text, code) for code, texts in CASES.items() for text in texts]
)
def test_guess(text, language):
    assert guess_language(text) == language


@pytest.mark.parametrize(
    ("sheet", "language"),
    [("text/id-scam-sms.csv", "id"), ("librispeech/manifest.csv", "en"), ("emodb/manifest.csv", None)],
)
def test_real_texts(data, sheet, language):
    texts = pd.read_csv(data / sheet, keep_default_na=False).text
    assert sum(guess_language(text) == language for text in texts) >= 0.95 * len(texts)
