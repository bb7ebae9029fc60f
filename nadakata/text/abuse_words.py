"""Indonesian abuse, by kind. Written by a language model from its knowledge of the language, from no corpus.

Entries are plain forms: the matcher finds their affixes, masks and most misspellings.
"""

from itertools import product

from nadakata.text.word_lists import words


def _listed(text: str) -> tuple[str, ...]:
    """Words, and phrases with _ for their spaces. "a|b_c" is both "a c" and "b c"."""
    slots = ([slot.split("|") for slot in entry.split("_")] for entry in text.split())
    return tuple(" ".join(phrase) for entry in slots for phrase in product(*entry))


_YOU = "kamu|lu|kau|anda|kalian|ente|elu|situ|kowe|koe|maneh|sia"
_I = "saya|aku|gue|kami|ku|tak"
_HARM = "bunuh|habisi|habisin|bacok|gorok|hajar|tonjok|gampar|tampar|tabok|gebuk|gebukin|cekik|tusuk|bantai"
_HARM += "|perkosa|mutilasi|cincang|santet|culik|injak|tendang|ludahi"
_SPREAD = "sebar|viralkan|viralin"
_PRIVATE = "data|foto|ktp|aib"

# Offensive wherever they stand.
OBSCENE = _listed("""
    bangsat bajingan keparat jahanam bedebah brengsek kampret sialan kontol memek ngentot entot kentot ngewe
    ewe pepek peler pler titit itil jembut tempik turuk pukimak kimak puki cukimai cukimay pantek pukima
    kanjut heunceut henceut tai telek taik tokai berak toket tetek nenen coli colmek sange sangean ngaceng
    sepong bokep bispak bisyar pejuh peju kenthu ngenthu ngeue bool silit kontil konti jancuk jancok diancuk
    diancok dancuk ancuk cuk_kowe|koe jiancuk jamput diamput jangkrik_koe|kowe asu asw ndasmu raimu cocote
    cocotmu cangkemmu lambemu ndiasmu gathel gatel_kowe|koe kirik mbokne_ancuk sundala telaso tailaso
    kabulamma bujanginam bodat kampang cibai cibay lancau lanjiao butoh anjir anjrit anjrot anjer anjim anying
    anjeng anjg ajg njing bgst bangke bangkek kehed belegug koplok bagong_sia|maneh goblog bacot congor mampus
    modar persetan ngehe ngehek kunyuk kampretos sontoloyo semprul sompret kutu_kupret kupret setan_alas
    haram_jadah anak_haram|jadah kurang_ajar pantat_lu|kamu|kau
    bapak|emak|mak|nenek|pala|mata|gigi|muke|bibir_lu|kau palalu ndas_mu
""")

# Said of a person. A negation takes them back.
INSULTS = _listed("""
    goblok tolol bodoh bego dungu idiot bloon blo'on oon dongo dongok geblek bebal pandir bahlul bongak pekok
    gemblung gendeng kenthir edan sinting sarap sableng sedeng_lu|kamu gelo beloon telmi lemot_lu|kamu bolot
    budek budeg congek conge dodol_lu|kamu koplak kopet imbesil lonte pelacur perek jablay sundal jalang lacur
    pecun germo ublag bondon murahan kegatelan ganjen pelakor cabe-cabean hidung_belang bejat biadab laknat
    terkutuk durjana munafik pecundang pengecut penjilat kampungan norak katrok ndeso alay gembel kere_lu|kamu
    jongos kacung cecunguk begundal bangkotan tua_bangka bau_tanah culun cupu songong belagu tengil bangor
    jijik menjijikkan jijay busuk_lu|kamu bobrok mesum cabul bencong banci maho benchong lekong homo lesbong
    hombreng sampah_masyarakat otak_udang|kosong|dengkul|kopong|miring|selangkangan
    tidak|tak_punya|ada_otak|akhlak|adab tidak|tak_berotak|waras|becus|beradab
    tidak|tak_tahu_diri|malu|diuntung muka_tembok|badak bermuka_dua mulut_comberan|sampah|busuk|ember
    sakit_jiwa lintah_darat buaya_darat kurang_waras otak_di_dengkul|pantat otaknya_di_mana|dengkul
    otak_lu|kamu|kau_di_mana|dengkul mikir_pakai_otak pakai_otak_lu tutup_mulut_lu|kamu|kau
    tutup_mulutmu|bacotmu enyah minggat_lu|kamu|sana nyinyir nyampah
""")

# Names for a people, a faith or a political camp.
SLURS = _listed("""
    kafir kapir cina_loleng|babi|bangsat cokin singkek aseng cino sipit_lu|kamu negro indon malingsia jawir
    inlander kadrun kadal_gurun cebong cebonger kecebong kampreter bani_taplak|serbet|micin
    bani_daster|kampret|cebong|onta|kotak|datar kaum_bumi_datar kaum_sumbu_pendek sumbu_pendek onta_arab|gurun
    antek antek_asing|aseng|pki|komunis|cina|yahudi|zionis buzzerp dasar_cina|arab|jawa|batak|papua
    dasar_yahudi|pki|komunis|kristen|islam|pribumi|madura dajjal dajal
""")

THREATS = _listed(f"""
    {_I}|akan_{_SPREAD}_{_PRIVATE}_{_YOU} {_PRIVATE}_{_YOU}_{_I}_{_SPREAD} {_I}_{_SPREAD}_datamu|fotomu|aibmu
    {_PRIVATE}_{_YOU}_akan|bakal_kami|saya|gue_{_SPREAD} {_I}_permalukan|viralkan|viralin_{_YOU}
    {_HARM}_{_YOU} {_I}_{_HARM}_{_YOU}|keluargamu|anakmu {_YOU}_{_I}_{_HARM}
    {_I}_akan|bakal_bunuh|habisi|bacok {_YOU}_akan|bakal_{_I}_{_HARM} kubunuh kuhabisi kuhajar kubacok kugorok
    bunuh|habisi|perkosa|culik_anak|istri|keluarga_{_YOU} mati_saja_{_YOU}|sana {_YOU}_mati_saja
    semoga|moga_{_YOU}|cepat_mati|celaka bunuh_diri_saja|sana
    {_I}_patahkan|patahin|pecahkan|pecahin|robek_kaki|tangan|leher|kepala|mulut {_I}_bakar_rumah_{_YOU}
    {_I}_bakar_rumahmu {_I}_tembak_kepala|mati awas_saja_{_YOU} {_YOU}_cari_mati pergi_ke_neraka
    membusuk_di_neraka ganyang jual_diri_saja|sana jual_saja_anak|istri|ginjal
""")

# Curses that are also plain animals, spirits or things. They count unless the text is about the thing.
TWO_FACED = _listed("""
    anjing babi monyet setan iblis celeng bangkai lutung beruk munyuk onta pantat matamu najis
""")

# Harmless unless aimed at someone: "dasar sampah", "gila lu".
IF_AIMED = _listed(f"""
    mati|awas_{_YOU} udik gila sampah binatang hewan kambing kerbau kebo keledai buaya ular tikus kecoa kecoak
    cacing lintah kadal kodok kera gorila unta sapi bebek badak bunglon tuyul kuntilanak genderuwo benalu
    parasit kotoran comberan busuk jelek buruk_rupa gendut gembrot cebol bogel pesek tonggos botak buta tuli
    bisu cacat autis miskin kere melarat pengemis babu budak maling rampok penipu pembohong pendusta
    pengkhianat pemalas malas lemot lelet payah hina rendahan sial celaka bocah bocil ingusan bau sesat stres
    cerewet bawel rakus licik tidak|tak_berguna|guna waria lesbi gay komunis pki teroris
""")

# They add to a score, and flag nothing alone.
RUDE = _listed("""
    anjay anjai njay bjir cuk cok bodo_amat bodoh_amat berisik bawel cerewet lebay gaje sotoy
    sok_tahu|suci|pintar omong_kosong muak memuakkan memalukan gila sial busuk sampah sesat cacat autis bual
    bullshit ngaco ngawur penipu pembohong pengkhianat maling komunis pki bani diam_lu|kamu|kau porno bugil
""")

ENGLISH_SWEARING = _listed("""
    fuck shit bitch ass dick cunt damn fucker motherfucker motherfucking bullshit asshole bastard pussy whore
    slut cock piss nigger nigga faggot fag retard dumbass dickhead shitty hoe twat wanker prick
""")
ENGLISH_OBSCENE = _listed("""
    fuck fucker motherfucker motherfucking fuckface fuckwit fuckhead shit shitty shite bullshit horseshit
    dipshit shithead shithole bitch sonofabitch bastard cunt twat dickhead cocksucker knobhead bellend asshole
    arsehole dumbass jackass asswipe wanker tosser douchebag scumbag whore slut skank blowjob handjob stfu
    gtfo piss|sod|bugger_off suck_my|a_dick|cock kiss_my_ass|arse go_to_hell screw_you f_you|off
""")
ENGLISH_SLURS = _listed("""
    nigger nigga faggot fag tranny retard retarded kike spic gook wetback raghead towelhead paki dyke beaner
""")
# Harmless or mild in some senses, so their context decides.
ENGLISH_CRUDE = _listed("""
    dick cock prick pussy ass arse tits boobs penis vagina hoe damn goddamn crap crappy piss bollocks horny
    wank slag chink coon
""")
ENGLISH_SEXUAL = _listed("""
    sex sexy naked nude undress strip_for_me kinky porn orgasm masturbate erection anal cum boobies titties
    panties sleep_with_me suck_me|it lick_me|my sit_on_my make_love threesome
""")
ENGLISH_INSULTS = _listed("""
    idiot idiotic moron moronic imbecile stupid dumb dummy cretin dimwit halfwit nitwit numbskull loser scum
    lowlife deadbeat freeloader worthless pathetic braindead jerk creep freak bimbo vermin shut_up
""")
# The English that Indonesians swear in.
BORROWED = _listed("""
    fuck shit bitch fucker motherfucker asshole bastard cunt whore slut pussy dickhead dumbass nigger faggot
    fak fakyu pakyu stupid moron retard stfu shut_up kill_you go_to_hell son_of_a_bitch
""")

HARMLESS = _listed("""
    e_coli
    tahi|tai_lalat tai_chi babi_guling|panggang|kecap|hutan|rusa|ngepet|asap anjing_laut|pelacak|penjaga|hutan
    cinta_monyet jambu_monyet pintu_monyet topeng_monyet baju_monyet cacar_monyet rumah_monyet flu_babi
    bunga_bangkai tetek_bengek homo_sapiens|erectus masa_bodoh|bodo gila_bola|kerja rawon|mie|sambal_setan
    lingkaran_setan tong_setan setan_merah sakit_sarap urat_sarap rumah_sakit_jiwa pantat_panci|wajan|botol
    berak_darah mati_lampu|listrik harga_murahan kolam_cebong najis_mughallazah|mukhaffafah|mutawassitah pelat
    plat pilot kontrol konten kontes peluru tempe tempo perak pelek antik anjungan sepeda asus asuh sanger
    sangar budak_cinta cupang cinta bonek koplo gendang gendong sedang
""")

YOU = words("kamu kmu km lu lo loe elu elo lw kau anda kalian ente situ kowe koe kon maneh sia mu")
# What stands before an insult.
AIMING = words("dasar dsr si woi woy hei heh muka mukanya otak mulut kelakuan mental tampang bacot")
LIKE = words("kayak kaya kyk kek seperti mirip macam emang memang tuh itu ini yang yg sih orang manusia")
CLOSING = words("""
    ya yah sih banget bgt amat sekali kali deh dah ah apa kah semua ini itu tuh nih emang juga nanti
""")
NEGATIONS = words(
    "tidak tak bukan bukanlah tidaklah gak ga gk nggak ngga ngak enggak engga kagak tdk bkn ndak"
)
# After these a negation ends a question or a condition, and takes nothing back: "ngerti nggak bego".
BEFORE_A_TAG = words("""
    kalau kalo klo jika atau ato apa ngerti mengerti paham tahu tau dengar denger lihat liat baca bisa mau
    bayar dibayar lunasi lunasin transfer angkat jawab balas bales ingat inget sadar mikir punya ada sanggup
    berani niat jelas becus kerja malu diam diem
""")
ME = words("saya aku gue gw gua")
APOLOGIES = words("maaf maap sori sorry aduh duh ya iya oh ah pak bu mas mbak kak mungkin karena soalnya")
# What stands before an animal that is really there.
POINTING = words("ada digigit dikejar banyak suara")
# What may stand between a negation and its insult: "bukan orang bodoh".
NEGATED_THROUGH = words("orang anak seorang terlalu begitu sebegitu pernah akan bilang berarti merasa")
# Words that show an animal, a spirit or a body to be meant.
LITERAL = words("""
    ekor seekor pelihara peliharaan piara ternak peternak kandang pakan makanan daging sate masak goreng bakso
    minyak lemak kulit bulu halal haram gonggong menggonggong gigit rabies vaksin dokter hewan satwa kucing
    ayam sapi kambing burung ikan tikus kelinci ras jenis lucu imut menggemaskan jinak liar hutan kebun taman
    pohon pisang tulang adopsi melahirkan tetangga jalan-jalan dimandikan mandi latih berburu boneka shio film
    horor hantu cerita godaan goda bisikan doa berlindung malaikat neraka ibadah kencing suci wudhu puasa
    kesurupan ruqyah kapal pesawat mobil ditemukan bayi popok suntik pegal duduk beli jual harga hilang sakit
    kesayangan
""")
OWNERS = words("saya aku gue gw gua kami kita dia mereka ku nya")

# Words that are abuse even inside a text in another language.
UNMISTAKABLE = words("""
    bangsat bajingan keparat jahanam brengsek kampret kontol memek ngentot ngewe jembut pukimak cukimai jancuk
    jancok diancuk goblok goblog tolol bodoh dungu anjing anjir anjrit bacot mampus lonte pelacur sialan bego
    belegug koplok bencong kunyuk monyet
""")
