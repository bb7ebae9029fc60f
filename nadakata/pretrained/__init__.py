"""Pretrained networks: finding their checkpoints, loading them, and running them quickly.

`checkpoint`, `hub`, `digests` and `pinned` find the files, and `networks` owns what is loaded; none of them
imports torch. `device`, `threads`, `weights`, `quantisation` and `operators` are what networks are built
from. `encoders`, `text_classifier` and `vad` are the networks themselves, apart from those of `asr`.
"""
