"""The words of a transcript: tokens, n-gram features, listed words in disguise, and the text's language.

`tokens` runs `pretokens`, `spelling`, `numbers` and `stems` in turn, and `ngram_coder` counts the result.
`matching` finds listed words for the starters and `censor`. Nothing here imports torch.
"""
