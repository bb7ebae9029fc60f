"""English word lists. They are model-labelled, and drawn from no corpus."""

from nadakata.text.word_lists import variants, words

# Not on, off, up, down, in or out: they are spoken commands, and the point of "shut up".
STOP_WORDS = words("""
    a about also am an and are as at be because been being by did do does for from had has have having into
    is of or so such than that the then there these this those to upon was were which while with
""")

# Frequent words that tell the language. Negations and pronouns are here, and never among the stop words.
COMMON_WORDS = words("""
    no not never nor none nothing nobody without i me my mine myself you u your ur yours yourself he him his
    she her hers it its we us our they them their who what when where why how will would can could should
    must may might on off up down in out over back here now just only very too all any some more most much
    many if but yes yeah please thanks thank hello hi hey sorry well good bad big little new old right left
    go going get got give take make come know think want need see look say said tell call stop pay send help
    like love hate kill shut let keep feel work time day today tomorrow night year people man woman girl boy
    money card account number phone cool really again still ever every other way thing first last next
    dollar dollars cents percent stupid fuck shit bitch ass damn hell
""")

KNOWN_WORDS = STOP_WORDS | COMMON_WORDS

CONTRACTIONS = variants("""
    can not: can't cant cannot; will not: won't wont; shall not: shan't; is not: ain't aint isnt;
    do not: dont; does not: doesnt; did not: didnt; are not: arent; was not: wasnt; were not: werent;
    have not: havent; has not: hasnt; had not: hadnt; could not: couldnt; would not: wouldnt;
    should not: shouldnt; i am: im; i have: ive; you are: youre; they are: theyre; let us: let's;
    it is: it's; he is: he's; she is: she's; that is: that's thats; what is: what's whats; who is: who's;
    there is: there's; here is: here's; where is: where's; how is: how's; you all: y'all yall;
    going to: gonna; want to: wanna; got to: gotta; let me: lemme; give me: gimme; kind of: kinda;
    out of: outta; do not know: dunno
""")

ENDINGS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'m": "am"}

# What Whisper abbreviates and typists write out, or the other way round.
SPELLINGS = variants("okay: ok; mister: mr; missus: mrs; doctor: dr; all right: alright; please: pls plz")
