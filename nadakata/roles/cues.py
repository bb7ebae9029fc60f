"""What an agent says and what a customer says, in English and Indonesian.

Most cues are a point of view: "your account" against "my account", and asking to pay against asking for time.
Rudeness is no cue, since either side may be the rude one.
The cues are in agent.txt and customer.txt. Each weight is about the log-odds that one such phrase gives its
side. Both are model-written.
"""

import math
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_TRUST = 0.75  # The cues are not independent, so their sum says too much.

# What a name in braces stands for in a cue. A "~" allows a few words in between.
_CLASSES = {
    "things": (
        "(?:(?:checking|savings|credit|debit|bank|new|last|current|monthly|next|recent|social) ){0,2}"
        "(?:accounts?|cards?|balance|payments?|bills?|loans?|debt|orders?|policy|password|pin|package"
        "|subscription|parcel|appointment|booking|reservation|statement|refund|checks|checkbook|computer"
        "|internet|mortgage|insurance|warranty|claim|delivery|transfer|request|security|taxes|installments?"
        "|membership|flight)"
    ),
    "details": (
        "(?:(?:full|first|last|home|street|billing|email|phone) )?(?:name|address|number|date of birth|zip)"
    ),
    "firms": (
        "(?:bank|credit union|department|customer (?:service|care|support)|support|services|collections?"
        "|agency|office|insurance|administration|financial|finance|company|team|solutions|center|centre)"
    ),
    "hal": (
        "(?:rekening|kartu(?: atm| kredit| debit)?|atm|saldo|tagihan|cicilan|angsuran|pinjaman|h?utang"
        "|tunggakan|akun|paket|pesanan|pembayaran|polis|limit|transaksi|pulsa|kuota|denda|data|nomor|nomer"
        "|pin|kredit|laporan|pengajuan|internet|uang|dana|kewajiban|keluhan|kendala|tabungan)"
    ),
    # A word that may be a person's name, since it is none of those that usually follow a title.
    "name": (
        "(?!(?:the|a|an|your|my|our|some|any|just|not|all|about|really|been|still|coming|from|it|is|me|so|ok"
        "|okay|right|correct|true|going|customer|saya|aku|gue|ini|itu|mau|maaf|ya|iya|tolong|ada|bisa|dari"
        "|yang|kok|kan|selamat|permisi|mohon|sudah|udah|tadi|lagi|saja|aja|dan|tapi|kalau|nanti|boleh|apa"
        "|pagi|siang|sore|malam|nama|numpang|minta|dapat|dapet|baru|pulang|belum|nggak|tidak|sms"
        "|sendiri|oh|uh|um|menang)\\b)[a-z]+"
    ),
    "sapaan": "(?:bapak|ibu|pak|bu|kak|kakak|mbak|mba|mas|bang|bro|saudara|saudari)",
    "anda": "(?:bapak|ibu|anda|kakak|saudara|saudari)",
    "kamu": "(?:kamu|lu|lo|elu|kau|situ)",
    "saya": "(?:saya|aku|gue|gua|gw)",
    "tidak": "(?:tidak|nggak|ngga|gak|ga|enggak|engga|tak|ndak|kagak)",
    "lembaga": (
        "(?:bank|pt|bagian|pihak|tim|divisi|kantor|layanan|customer|call center|kepolisian|polres|polda"
        "|polsek|aplikasi|koperasi|leasing|asuransi|bea cukai|departemen|\\w+ finance|desk collection)"
    ),
}


class Evidence(NamedTuple):
    """How much of a text is an agent's talk, and how much a customer's, each in log-odds from 0."""

    agent: float
    customer: float

    @property
    def log_odds(self) -> float:
        """For the agent. Talk of both kinds counts for less, since it may be that of two people."""
        lead = self.agent - self.customer
        return _TRUST * lead * math.sqrt(abs(lead) / (self.agent + self.customer)) if lead else 0.0


def weigh(text: str) -> Evidence:
    """The evidence in all that one speaker said. Letter case and punctuation do not count."""
    words = " ".join(re.findall(r"[\w']+", text.casefold().replace("’", "'")))
    return Evidence(_total("agent", words), _total("customer", words))


def _total(side: str, words: str) -> float:
    """Further wordings of one cue count less and less, and the same wording again not at all."""
    return sum(weight * math.log2(1 + len(set(cue.findall(words)))) for weight, cue in _cues(side))


@cache
def _cues(side: str) -> list[tuple[float, re.Pattern[str]]]:
    lines = (files(__package__) / f"{side}.txt").read_text("utf-8").splitlines()
    cues = (line.format_map(_CLASSES).split(" ", 1) for line in lines if line[:1].isdigit())
    return [
        (float(weight), re.compile(r"\b(?:" + cue.replace(" ~ ", r" (?:[\w']+ ){0,4}?") + r")\b"))
        for weight, cue in cues
    ]
