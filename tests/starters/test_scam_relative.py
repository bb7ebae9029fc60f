from nadakata.starters.scam import judge_scam


def test_trouble_told_in_the_first_person_is_a_scam_once_money_is_asked_for():
    for text, flagged in [
        ("Ma, ini aku, aku kecelakaan, tolong transfer uang sekarang", True),
        ("Pa, aku lagi di kantor polisi, cepat transfer ya", True),
        ("Maaf telat, tadi aku kena tilang", False),
        ("Ma, ini aku, tolong transfer uang buku ya", False),
    ]:
        assert (judge_scam(text).log_odds > 0) == flagged, text
