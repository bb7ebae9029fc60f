"""The judgements of a starter's rules, as a command gets them."""

from nadakata.extraction.extractor import Extractor
from nadakata.io.options import read_options
from nadakata.starters import routing


def judgements(starter, transcripts, **options):
    extractor = Extractor.for_command(read_options({"jobs": 1, **options}))
    return routing.judge(
        starter, transcripts, extractor.networks, extractor.checkpoints, extractor.cache, None
    )
