"""Reading and rewriting recordings: files, their bytes, and arrays of samples.

`sources` takes what a program gives, `decoding` turns it into 16 kHz blocks, and `content` keys it for the
cache. None of those imports PyAV until a file is opened or an array resampled.
"""
