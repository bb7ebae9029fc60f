"""Whisper's tokens: text, the prompt, and where words begin."""

from collections.abc import Sequence

import regex
from tokenizers import Tokenizer

from nadakata.core.errors import UsageError
from nadakata.core.letters import UNSPACED
from nadakata.pretrained.checkpoint import Checkpoint

# Whisper's codes where they are not ISO 639-1.
_ISO_CODES = {"jw": "jv"}
_LANGUAGE = regex.compile(r"<\|\w{2,3}\|>")
_UNSPACED = regex.compile(rf"(?!\p{{M}})[{UNSPACED}]")
_PROMPT_TOKENS = ("endoftext", "startoftranscript", "en", "transcribe", "notimestamps", "startofprev")
# Where <|notimestamps|> stands in each of OpenAI's vocabularies: English, multilingual, and large-v3's.
_NO_TIMES_BY_SIZE = {51_864: 50_362, 51_865: 50_363, 51_866: 50_364}


class WhisperVocabulary:
    """A checkpoint's tokenizer, with its special tokens and its `languages` by ISO code."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._tokenizer = _load_tokenizer(checkpoint)
        special = {
            token.content: number for number, token in self._tokenizer.get_added_tokens_decoder().items()
        }
        settings = checkpoint.settings("config.json") | checkpoint.settings("generation_config.json")
        _check_fit(self._tokenizer, special, checkpoint)
        self.end, self.start = special["<|endoftext|>"], special["<|startoftranscript|>"]
        self.no_speech = special.get("<|nospeech|>") or special["<|nocaptions|>"]
        self._task, self._no_times = special["<|transcribe|>"], special["<|notimestamps|>"]
        self._previous = special["<|startofprev|>"]
        self.multilingual: bool = checkpoint.settings("config.json")["vocab_size"] > 51_864
        codes = {name[2:-2]: number for name, number in special.items() if _LANGUAGE.fullmatch(name)}
        self.languages = {
            _ISO_CODES.get(code, code): number
            for code, number in codes.items()
            if self.multilingual or code == "en"
        }
        self.suppressed = [token for token in settings.get("suppress_tokens") or () if 0 <= token < self.end]

    def prompt(self, language: str, context: Sequence[int] = ()) -> list[int]:
        """The tokens that ask for a transcript in `language` without timestamps, after any `context`."""
        task = [self.languages[language], self._task] if self.multilingual else []
        return [*([self._previous, *context] if context else []), self.start, *task, self._no_times]

    def encode(self, text: str) -> list[int]:
        """The tokens of `text`, with the space before it that Whisper writes."""
        spoken = " " + " ".join(text.split())
        return self._tokenizer.encode(spoken, add_special_tokens=False).ids if spoken.strip() else []

    def decode(self, tokens: Sequence[int]) -> str:
        """The text of `tokens`."""
        return self._tokenizer.decode(list(tokens))

    def words(self, tokens: Sequence[int]) -> list[tuple[str, int, int]]:
        """Each word with its range of tokens. In scripts without spaces, each token is a word."""
        words: list[tuple[str, int, int]] = []
        first = 0
        for last in range(1, len(tokens) + 1):
            fragment = self.decode(tokens[first:last])
            if fragment.endswith("\ufffd") and last < len(tokens) and last - first < 4:
                continue  # A character's bytes can be spread over several tokens.
            begins = fragment[:1].isspace() or _UNSPACED.match(fragment)
            if not words or (begins and any(map(str.isalnum, words[-1][0]))):
                words.append((fragment, first, last))
            else:
                words[-1] = (words[-1][0] + fragment, words[-1][1], last)
            first = last
        if len(words) > 1 and not any(map(str.isalnum, words[-1][0])):
            words[-2:] = [(words[-2][0] + words[-1][0], words[-2][1], words[-1][2])]
        return [(text.strip(), first, last) for text, first, last in words if text.strip()]


def _load_tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    file = checkpoint.folder / "tokenizer.json"
    if not (file.is_file() or (checkpoint.folder / "vocab.json").is_file()):
        raise _bad_tokenizer(checkpoint, "has no tokenizer")
    try:
        if file.is_file():
            tokenizer = Tokenizer.from_str(file.read_text(encoding="utf-8-sig"))
        else:
            from transformers import WhisperTokenizer

            tokenizer = WhisperTokenizer.from_pretrained(checkpoint.folder).backend_tokenizer
    except Exception as error:  # The tokenizers library raises nothing narrower.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise _bad_tokenizer(checkpoint, f"has a damaged or incomplete tokenizer ({cause})") from error
    tokenizer.encode_special_tokens = True  # A user's "<|endoftext|>" is text.
    return tokenizer


def _check_fit(tokenizer: Tokenizer, special: dict[str, int], checkpoint: Checkpoint) -> None:
    """With another Whisper's tokenizer the prompt would ask for something else, such as a translation."""
    needed = [f"<|{name}|>" for name in _PROMPT_TOKENS]
    needed.append("<|nocaptions|>" if "<|nocaptions|>" in special else "<|nospeech|>")
    if missing := [token for token in needed if token not in special]:
        raise _bad_tokenizer(checkpoint, f"has a tokenizer without the token {missing[0]}")
    size, no_times = checkpoint.settings("config.json")["vocab_size"], special["<|notimestamps|>"]
    used = [number for name, number in special.items() if name in needed or _LANGUAGE.fullmatch(name)]
    # A fine-tuned model that added tokens has another's size by chance.
    is_shifted = _NO_TIMES_BY_SIZE.get(size, no_times) != no_times and tokenizer.get_vocab_size() != size
    if max(used) >= size or is_shifted:
        raise _bad_tokenizer(checkpoint, "has the tokenizer of another model")


def _bad_tokenizer(checkpoint: Checkpoint, fault: str) -> UsageError:
    return UsageError(
        f"The model '{checkpoint.name}' {fault}. Copy tokenizer.json from the Whisper model that it was "
        f"fine-tuned from into {checkpoint.folder}."
    )
