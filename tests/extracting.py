"""Running the extractor as a command does, with the commands' keywords."""

from nadakata.extraction.extractor import Extractor
from nadakata.io.options import read_options


def extract(rows, request, keywords):
    return Extractor.for_command(read_options(keywords)).extract(rows, request)
