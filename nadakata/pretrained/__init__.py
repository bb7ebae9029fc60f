"""Pretrained networks: finding their checkpoints, loading them, and running them quickly.

`checkpoint`, `hub`, `digests` and `pinned` find the files, and `networks` owns what is loaded; none of them
imports torch. `device`, `threads`, `weights`, `quantisation` and `operators` are what networks are built
from. `encoders`, `text_classifier` and `vad` are the networks themselves, apart from those of `asr`.
"""

import os

# oneDNN and torch each keep the compiled kernels of 1,024 shapes, and nearly every batch of speech has a new
# shape, so a long job would gain 0.7 GB. Both read their limit at torch's first use of oneDNN.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
os.environ.setdefault("LRU_CACHE_CAPACITY", "256")
