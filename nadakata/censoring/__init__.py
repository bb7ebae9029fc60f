"""The engine of `censor`: finds words in speech and covers them.

`finding` makes `cuts` from the listed `words` or with a trained `detector`, or else they are `given_cuts`.
`writing` covers them in the files that `outputs` plans.
"""
