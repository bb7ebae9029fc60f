"""Finds e-mail addresses among tokens: written, spoken, spelt out, or half of each."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from nadakata.redaction import vocabulary as known
from nadakata.redaction.numbers import word_at
from nadakata.redaction.tokens import Token
from nadakata.text.number_words import NUMBER_WORDS

CUE_REACH = 30  # tokens
_MOST_NAME_WORDS, _MOST_DOMAIN_WORDS, _MOST_TOKENS = 4, 3, 64
_NUMBER_WORDS = {
    *known.DIGIT_NAMES,
    *(word for names in NUMBER_WORDS.values() for word in (*names.values, *names.multipliers)),
}


def find_emails(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """The range of tokens of each address. Replies that interrupt one lie inside its range."""
    done, cue = 0, -CUE_REACH - 1
    for at, token in enumerate(tokens):
        if at >= done and (end := _domain_end(tokens, at, is_cued=at - cue <= CUE_REACH)):
            yield _name_start(tokens, at, done), end
            done = end
        elif at >= done and token.text == "at" and at - cue <= _MOST_NAME_WORDS * 2:
            # "My email is Bob at" says enough, whatever Whisper made of the domain.
            start = _name_start(tokens, at, done)
            if start < at and word_at(tokens, start - 1) in known.BEFORE_OWN_ADDRESS:
                yield start, (done := _word_end(tokens, at + 1))
        elif known.EMAIL_CUE.fullmatch(token.text):
            cue = at


def _is_spelt(token: Token) -> bool:
    """Whether it is a letter, a number or a mark, of which an address may have any number."""
    text = token.text
    return len(text) == 1 or token.is_numeral or text in known.NAME_MARKS or text in _NUMBER_WORDS


def _is_attached(token: Token) -> bool:
    """Whether it is written in one piece with the token before."""
    return not any(map(str.isspace, token.gap)) and not token.gap.strip("._-'")


def _ending_at(tokens: Sequence[Token], at: int) -> int | None:
    """The end of an ending such as ".com" or "dot co dot U K" that starts at `at`."""
    end = None
    while at < len(tokens):
        is_said = tokens[at].text in known.DOTS
        word = word_at(tokens, at := at + is_said)
        is_written = not is_said and (
            tokens[at].gap == "." or (word == "com" and tokens[at].gap.strip() == ".")
        )
        if (is_said or is_written) and (word in known.DOMAIN_ENDINGS or (end and len(word) == 2)):
            end = at = at + 1
        elif is_said and word and word + word_at(tokens, at + 1) in known.DOMAIN_ENDINGS:
            end = at = at + 2
        else:
            break
    return end


def _domain_end(tokens: Sequence[Token], at: int, *, is_cued: bool) -> int | None:
    """Where the address ends, if its second half begins at `at`."""
    word = tokens[at].text
    if word != "@" and not (word in known.AT_SIGNS and tokens[at].gap):  # Whisper often loses the "at".
        ending = _ending_at(tokens, at + 1)
        is_site = word_at(tokens, at - 1) == "www"
        return ending if (word in known.MAIL_PROVIDERS or is_cued) and not is_site else None
    words, provider_end = 0, None
    for after in range(at + 1, min(at + _MOST_TOKENS, len(tokens))):
        token = tokens[after]
        if token.text in known.MAIL_PROVIDERS or word_at(tokens, after - 1) + token.text == "gmail":
            provider_end = provider_end or (after + 1 if words < 2 else None)
        words += not (_is_spelt(token) or token.text in known.FILLERS or _is_attached(token))
        if words > _MOST_DOMAIN_WORDS or token.text in known.AT_SIGNS or token.text == "www":
            break
        if ending := _ending_at(tokens, after + 1):
            # "Visit us at bank.com" names no mailbox.
            is_name = at > 0 and (_is_spelt(tokens[at - 1]) or _is_attached(tokens[at - 1]))
            is_name |= word_at(tokens, at - 2) in known.NAME_MARKS
            return ending if word == "@" or provider_end or is_cued or is_name else None
    if word == "@" and at + 1 < len(tokens) and _is_attached(tokens[at]) and _is_attached(tokens[at + 1]):
        return _word_end(tokens, at + 1)
    return provider_end


def _word_end(tokens: Sequence[Token], at: int) -> int:
    """The end of all that is written in one piece from `at` on."""
    return next((end for end in range(at + 1, len(tokens)) if not _is_attached(tokens[end])), len(tokens))


def _name_start(tokens: Sequence[Token], at: int, earliest: int) -> int:
    """Where the name before the domain begins."""
    start, words, is_written = at, 0, tokens[at].text == "@" and _is_attached(tokens[at])
    for before in range(at - 1, max(earliest, at - _MOST_TOKENS) - 1, -1):
        token, after = tokens[before], tokens[before + 1]
        if _is_attached(after) and start == before + 1:
            start = before
            continue
        if is_written and token.text not in known.NAME_MARKS and after.text not in known.NAME_MARKS:
            break
        is_written = False
        if _explains_a_letter(tokens, before):
            continue
        if token.text in known.BEFORE_ADDRESS or known.EMAIL_CUE.fullmatch(token.text) or "?" in after.gap:
            break
        if token.text in known.FILLERS and not _is_spelt(token):
            continue
        if not _is_spelt(token):
            words += 1
            is_earlier_sentence = start < at and token.sentence != tokens[start].sentence
            if words > (_MOST_NAME_WORDS // 2 if is_earlier_sentence else _MOST_NAME_WORDS):
                break
        start = before
    return start


def _explains_a_letter(tokens: Sequence[Token], at: int) -> bool:
    """Whether it is one of the last three words of "K as in kilo"."""
    words = [word_at(tokens, near) for near in range(at - 2, at + 2)]
    return ("as", "in") in pairwise(words)
