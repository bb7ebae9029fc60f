"""Language identification of a text, by word lists. There are three, since their mistakes cost differently.

`for_tokens` picks the stemmer and stop words, and guesses readily. `for_starters` picks the rules that judge
a text, and needs more votes, since a wrong guess could call it clean unread. `for_coverage` tells whether a
text is in a language that a trained model never learnt, and knows more languages and scripts.

Saved models depend on each of their answers, so they share no list that would tie one to another's changes.
"""
