"""The models that need no training, `toxic` and `scam-id`.

`routing` hands each transcript to the rules in `abuse` or `scam`, or to a pretrained `classifier`.
"""
