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


class Vocabulary:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._tokenizer = _load_tokenizer(checkpoint)
        special = {
            token.content: number for number, token in self._tokenizer.get_added_tokens_decoder().items()
        }
        settings = checkpoint.settings("config.json") | checkpoint.settings("generation_config.json")
        self.end, self.start = special["<|endoftext|>"], special["<|startoftranscript|>"]
        self.no_speech = special.get("<|nospeech|>") or special["<|nocaptions|>"]
        self._task, self._no_times = special["<|transcribe|>"], special["<|notimestamps|>"]
        self._previous = special["<|startofprev|>"]
        self.multilingual: bool = settings["vocab_size"] > 51_864
        codes = {name[2:-2]: number for name, number in special.items() if _LANGUAGE.fullmatch(name)}
        self.languages = {
            _ISO_CODES.get(code, code): number
            for code, number in codes.items()
            if self.multilingual or code == "en"
        }
        self.suppressed = [token for token in settings.get("suppress_tokens") or () if token < self.end]

    def prompt(self, language: str, context: Sequence[int] = ()) -> list[int]:
        task = [self.languages[language], self._task] if self.multilingual else []
        return [*([self._previous, *context] if context else []), self.start, *task, self._no_times]

    def encode(self, text: str) -> list[int]:
        spoken = " " + " ".join(text.split())
        return self._tokenizer.encode(spoken, add_special_tokens=False).ids if spoken.strip() else []

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens))

    def words(self, tokens: Sequence[int]) -> list[tuple[str, int, int]]:
        """Each word with its range of tokens. In scripts without spaces, each token is a word."""
        words: list[tuple[str, int, int]] = []
        first = 0
        for last in range(1, len(tokens) + 1):
            piece = self.decode(tokens[first:last])
            if piece.endswith("\ufffd") and last < len(tokens) and last - first < 4:
                continue  # A character's bytes can be spread over several tokens.
            begins = piece[:1].isspace() or _UNSPACED.match(piece)
            if not words or (begins and any(map(str.isalnum, words[-1][0]))):
                words.append((piece, first, last))
            else:
                words[-1] = (words[-1][0] + piece, words[-1][1], last)
            first = last
        if len(words) > 1 and not any(map(str.isalnum, words[-1][0])):
            words[-2:] = [(words[-2][0] + words[-1][0], words[-2][1], words[-1][2])]
        return [(text.strip(), first, last) for text, first, last in words if text.strip()]


def _load_tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    if (file := checkpoint.folder / "tokenizer.json").is_file():
        try:
            tokenizer = Tokenizer.from_file(str(file))
        except Exception as error:  # The tokenizers library raises nothing narrower.
            raise UsageError(f"{file} is damaged: {error}. Fetch it again.") from error
    elif (checkpoint.folder / "vocab.json").is_file():
        from transformers import WhisperTokenizer

        tokenizer = WhisperTokenizer.from_pretrained(checkpoint.folder).backend_tokenizer
    else:
        raise UsageError(
            f"The model '{checkpoint.name}' has no tokenizer. Copy tokenizer.json into its folder from "
            "the Whisper model that it was fine-tuned from."
        )
    tokenizer.encode_special_tokens = True  # A user's "<|endoftext|>" is text.
    return tokenizer
