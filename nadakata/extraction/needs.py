"""What a workflow wants to know about each row."""

from dataclasses import dataclass

from nadakata.acoustic import prosody_sets

# Raise one whenever the same audio would give another result: caches and saved models go by them.
WINDOWS_VERSION = 1
TRANSCRIPT_VERSION = 1
FEATURE_VERSIONS = {"prosody": prosody_sets.VERSION, "voice": 1}


@dataclass(frozen=True)
class Needs:
    """With `word_times`, a given text is aligned to its audio. With `telephone`, only that band is heard.

    `languages` are the ones to choose among where neither the row nor the user names any.
    """

    transcript: bool = False
    word_times: bool = False
    features: frozenset[str] = frozenset()
    telephone: bool = False
    languages: tuple[str, ...] = ()


def versions(needs: Needs) -> dict[str, int]:
    return {name: FEATURE_VERSIONS[name] for name in sorted(needs.features)}
