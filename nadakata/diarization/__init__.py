"""Speaker diarisation: who said each word.

A speaker model (`models.py`) turns speech into a `VoiceTrack`, which is cached. From that and the timed
words, `diarize` (`transcripts.py`) finds the speakers, in NumPy alone.
"""
