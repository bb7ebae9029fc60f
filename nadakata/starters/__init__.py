"""The models that need no training by the user: `toxic`, `scam` and its Indonesian part `scam-id`.

`routing` hands each transcript to the `trained` classifier, which reads the word rules' `list_hits` too.
The rules in `abuse` and `scam` can also judge alone, and a pretrained `classifier` covers other languages.
"""
