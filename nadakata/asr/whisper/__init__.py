"""Whisper, built for short clips.

`recognizer` decides what is decoded and what is believed. It runs on `engine`, which batches clips through
`encoder` and `decoder`; `decoding` is the greedy loop. `hallucinations`, `languages`, `omissions`, `hints`,
`keywords` and `word_times` each make one of the recognizer's decisions. `spotting` looks for keywords in what
was written, and `probing` tests a checkpoint once.
"""
