"""The moves of Indonesian loan and prize scams, and their words. Written by a language model, from no corpus.

A pattern is read by `scam.compile_wording`, against standard spellings. Its weight is in log-odds: above 3 it
flags a text alone, and lesser moves must come together.
"""

from nadakata.text.word_lists import variants

SPELLINGS = variants("""
    nomor: no nmor; hubungi: hubngi hbngi hub hubungin; hadiah: hadia hdiah hadiyah;
    pemenang: pmenang pmnang pemenag; mendapatkan: mndptkn mendptkan mdptkan mndapatkan mndpt mendapatkn;
    undian: undi undin; juta: jt jta; ribu: rb; resmi: rsmi; jaminan: jaminn jmnan; agunan: anggunan;
    pinjaman: pnjaman pinjman pnjmn; info: inf informasi; klik: klick click; kunjungi: kunjngi knjungi;
    otp: otepe otipi; whatsapp: wa watsap whatsap wasap; rekening: rekning rkning; pulsa: pls plsa;
    blokir: blok; transfer: trnsfer trnsfr trasfer transper; uang: uangx; selamat: slamat; terpilih: trpilih;
    admin: adm administrasi; kontak: contact; cek: check; tunai: cash; polisi: plisi; bunga: bnga
""")

CLASSES = {
    "WE": "saya|kami|aku|gue|kita|tim kami|pihak kami",
    "WILL": "akan|bakal|bakalan|mau|siap|terpaksa|segera|langsung",
    "YOU": "anda|kamu|lu|kau|bapak|ibu|saudara|kakak|kak|mas|mbak",
    "KIN": (
        "(keluarga|kerabat|orang ?tua|ortu|istri|suami|anak|mertua|saudara|teman|rekan|tetangga"
        "|atasan|bos|kantor|hrd|tempat kerja|rt|rw|kontak)(mu|nya)?"
    ),
    "DATA": "(data|foto|ktp|identitas|wajah|muka|aib|video|selfie|galeri|informasi pribadi)(mu|nya)?",
    "SPREAD": (
        "(di|ku|ter)?(sebar|sebarluas|viral|umbar|edar|bocor)(kan|in)?|me(nyebar|nyebarluas"
        "|mviral|mbocor)(kan)?|penyebaran|nyebar(in)?"
    ),
    "REACH": (
        "(di|meng)?hubungi|(di)?telepon(in|i)?|menelepon|(di|me)?(tagih|nagih)(kan|in)?"
        "|penagihan|(di|men)?teror|(di|men)?datang(i|in)|kasih tahu|(mem)?beri ?tahu(kan)?|chat"
    ),
    "HARM": (
        "(di|ku|mem|meng)?(bunuh|habisi|hajar|culik|seret|ciduk|tangkap|penjara|pidana|permalu"
        "|hancur|santet|sita|gerebek|teror)(kan|in)?|(di)?polisikan|menyita|memenjarakan"
        "|mempermalukan|bikin malu|buat malu"
    ),
    "TELL": (
        "(di|mem|meng)?(sebut|baca|beri|kirim|kasih|info|informasi|balas|terus|bagi|dikte|eja"
        "|forward|konfirmasi|foto|screenshot)(kan|in)?|menyebutkan|beri ?tahu(kan)?|minta"
        "|meminta|butuh|perlu|berapa"
    ),
    "CODE": (
        "(otp|o t p|pin|cvv|cvc|password|sandi|m ?pin)(nya|mu)?(?! (wifi|wi fi|bb|bbm))"
        r"|kode(nya)? (verifikasi|rahasia|aktivasi|keamanan|akses|yang|tadi|tersebut|sms|(\d|enam"
        r"|empat) (digit|angka))|(\d|tiga|empat|lima|enam) (digit|angka)"
    ),
    "PAY": (
        "(di|men|mem|meng)?(transfer|bayar|kirim|setor|lunas)(kan|in|i)?|melunasi|menyetor(kan)?"
        "|pembayaran|top ?up"
    ),
    "MONEY": "(uang|dana|duit|saldo|modal|sisa|dp|pembayaran)(nya)?",
    "BANK": "bri|bni|bca|mandiri|btn|bsi|cimb|danamon|permata|ovo|gopay|shopeepay",
    "BRAND": (
        "bri|bni|bca|mandiri|telkomsel|indosat|xl|axis|tri|smartfren|shopee|tokopedia|lazada"
        "|gojek|grab|pertamina|pln|bpjs|whatsapp|facebook|tiktok|m ?kios"
    ),
    "PRIZE": (
        "hadiah(nya)?|undian|grand ?prize|door ?prize|mobil|motor|cek tunai|uang tunai"
        r"|dana bantuan|emas|umroh|umrah|iphone|avanza|\d+ unit|satu unit|(rp )?[\d.,]+ juta"
        r"|rp [\d.,]{9,}"
    ),
    "LOAN": "pinjaman(nya)?|pinjam|pinjol|kredit|kta|dana (tunai|cepat|segar|talangan)|modal usaha",
    "DEBT": (
        "(utang|tagihan|tunggakan|pinjaman|cicilan|angsuran|denda)(mu|nya)?|jatuh tempo|menunggak|nunggak"
    ),
    "RELATIVE": "mama|papa|mamah|papah|ayah|ibu|bapak|bunda|om|tante|anak|adik|kakak|suami|istri|cucu",
    "TROUBLE": (
        "kecelakaan|tabrakan|(me)?nabrak|(di|ke|ter)tabrak|(di|ke|ter)tangkap|ditahan|diculik|disekap"
        "|(di)?tilang|kena razia|kantor polisi|dirampok|kecopetan|(di)?begal"
    ),
    "ACCOUNT": "(rekening|akun|kartu|atm|nomor|m ?banking|sim card)(nya|mu)?",
    "POST": "(di|mem|meng)?(posting|publikasi|unggah|upload|pajang|blast|broadcast)(kan|in)?",
}


MOVES: dict[str, dict[float, list[str]]] = {
    "threat": {
        3.2: [
            r"(WE|WILL) HARM (YOU|KIN|\w+mu|\w+ YOU)",
            "YOU ~ (WE|WILL) HARM",
            "WE (WILL )?(penjarakan|pidanakan|polisikan)",
            "(debt collector|dc|kolektor|preman|tim lapangan|orang lapangan) ~ (datang|turun|meluncur"
            "|ke rumah)",
        ],
        2.4: [
            r"WE (WILL )?(datangi|datangin|mendatangi|samperin|lacak|kejar) (ke )?(rumah|kantor|alamat)\w*",
            "WE (WILL )?(datangi|datangin|cari|lacak|kejar) YOU",
            "(lapor|laporkan|laporin|dilaporkan|melaporkan|bawa|dibawa|proses|diproses|tempuh) ~ (polisi"
            "|hukum|pengadilan|berwajib)",
            r"tanggung (sendiri )?(akibat|risiko|resiko)\w*",
            "jangan salahkan WE",
            "(tahu|rasakan|terima) (sendiri )?akibatnya",
            r"WE tahu (di mana )?(alamat|rumah|sekolah|kantor)\w*",
            r"hidup\w* ~ tidak (akan )?tenang",
            "awas (saja|YOU|kalau)",
        ],
        2.0: [
            "daftar hitam",
            "black ?list",
            "buronan",
            "dpo",
            "masuk penjara",
            "surat penangkapan",
            "jangan (coba coba )?(kabur|lari)",
        ],
    },
    "spreading personal data": {
        4.0: ["(WE|WILL|atau|sebelum) SPREAD ~ DATA", "DATA ~ (WE|WILL) SPREAD"],
        3.2: [r"SPREAD ~ (ke|kepada) (semua|seluruh) kontak\w*", "sebar data"],
        2.4: [
            "(WE|WILL) POST ~ DATA YOU",
            "DATA YOU ~ (WE|WILL) POST",
            "SPREAD ~ (ke|kepada) ~ KIN",
            "SPREAD ~ DATA",
            "DATA ~ SPREAD",
            "WE (WILL )?(viralkan|viralin|sebar|sebarkan|sebarin)",
            "DATA ~ (kirim|dikirim|bagikan|kirimkan) ~ (semua|seluruh) KIN",
            "(grup|group) (donasi|penggalangan)",
        ],
    },
    "contacting family": {
        3.2: [r"REACH ~ (semua|seluruh) (nomor |daftar )?kontak\w*", r"(semua|seluruh) kontak\w* ~ REACH"],
        2.4: [
            "(WE|WILL) REACH ~ (KIN YOU|KIN(?<=mu))",
            "KIN YOU ~ WE REACH",
            "(biar|supaya|agar) ~ KIN ~ (tahu|malu)",
            "REACH ~ kontak darurat",
        ],
        1.2: ["(kami|akan) REACH (ke |kepada |semua |pihak )*KIN", "KIN ~ WILL (WE )?REACH"],
    },
    "asking for a code": {
        4.0: [
            "(?<!telah )(?<!sudah )(?<!kami )(?<!akan )TELL ~ CODE",
            "WE (minta|butuh|perlu) ~ CODE",
            "CODE ~ (berapa|sebutkan|bacakan|disebutkan|dibacakan)",
            "CODE ~ TELL (ke|kepada) WE",
        ],
        3.2: [
            "(sebut|baca)(kan|in)? ~ kode(nya)?",
            "kodenya (berapa|apa)",
            r"kode\w* ~ salah (kirim|masuk)",
            "salah kirim ~ kode",
        ],
    },
    "asking for personal details": {
        2.4: ["TELL ~ (nomor kartu|nama (gadis )?ibu kandung|masa berlaku|user ?(id|name)|sisa saldo)"],
        1.4: ["(TELL|isi|lengkapi) ~ (ktp|nik|kartu keluarga|data diri|nomor rekening|buku tabungan)"],
    },
    "asking for a transfer": {
        3.2: ["MONEY ~ PAY ~ rekening (ini|baru|lain)", "PAY saja ~ rekening (ini|baru|lain)"],
        2.4: [
            "PAY ~ rekening (ini|berikut|baru|pribadi|lain|aman|bendahara|WE)",
            r"rekening\w* ~ (ganti|diganti|berubah)",
        ],
        2.0: [
            "PAY ~ (rekening|BANK|virtual account)",
            "(BANK|rekening) ~ (a n|an|atas nama)",
            "(pergi|menuju|datang|segera) ke (mesin )?atm",
            "ikuti (petunjuk|instruksi|arahan|panduan) WE",
        ],
        1.2: [
            "(tolong|segera|silakan|harap|mohon|harus|wajib|cepat) (di ?)?(transfer|bayar|setor|lunasi)",
            "PAY (dulu|sekarang|MONEY)",
        ],
    },
    "a fee in advance": {
        3.2: [r"(pajak|biaya|tebus|menebus|penebusan) (\w+ )?(hadiah|pemenang|undian|pencairan)\w*"],
        2.0: [
            "PAY ~ (biaya|uang) (admin|asuransi|jaminan|pendaftaran|aktivasi|balik nama|materai"
            r"|pengurusan)\w*",
            "(biaya|deposit|pajak) ~ (terlebih dahulu|di muka|di awal|dulu|dikembalikan)",
        ],
    },
    "false urgency": {
        1.2: [
            "sekarang juga",
            "(hari|detik|saat|malam) ini juga",
            "(peringatan|kesempatan) terakhir",
            r"terakhir kali\w*",
            r"(dalam|waktu|tinggal) (waktu )?\w+ (x 24 |puluh |belas )?(menit|jam)",
            "hangus",
            "dianggap (batal|gugur)",
        ],
        0.8: [
            "segera",
            "secepatnya",
            "(paling lambat|sebelum|batas|ditunggu sampai) (jam|pukul|waktu|hari ini)",
            "penting",
            "darurat",
        ],
    },
    "prize bait": {
        3.2: [
            r"(YOU|nomor\w*|pelanggan) ~ (terpilih|dinyatakan|resmi|beruntung|berhak) ~ (pemenang|PRIZE)",
            "selamat ~ (men)?(dapat|dapatkan|menang|memenangkan|meraih|raih|menerima) ~ PRIZE",
            "(pin|kode|id) (pemenang|hadiah|undian)",
            r"(YOU|nomor\w*) ~ (memenangkan|pemenang|menang) ~ PRIZE",
        ],
        2.4: [
            r"(YOU|nomor\w*) ~ (mendapat|mendapatkan|dapat|meraih) ~ PRIZE",
            r"(klaim|pengambilan|ambil|pencairan) hadiah\w*",
        ],
        1.6: [
            "pemenang",
            "undian",
            "gebyar",
            "(pengundian|diundi)",
            "selamat (, )?(YOU|nomor|kepada)",
            "(give ?away|rejeki|kejutan) BRAND",
        ],
        0.8: [r"hadiah\w*", "berhadiah", "terpilih"],
    },
    "a code to claim with": {
        1.4: [r"(pin|kode pin|kode unik|nomor seri) (YOU )?(\w{1,3} )?(\w*\d\w*|pin|code)"],
    },
    "loan bait": {
        3.2: ["LOAN ~ tanpa (jaminan|agunan|survei|survey|bi checking|slip gaji|riba|ribet|syarat)"],
        2.4: [
            "tanpa (jaminan|agunan|survei|survey|bi checking)",
            "(cukup|hanya|cuma|modal|syarat) (dengan |foto |pakai )?(ktp|bpkb)",
            "(butuh|perlu|menawarkan|melayani|penawaran|tawarkan|solusi) ~ (LOAN|dana|modal)",
            "LOAN ~ (disetujui|di acc)",
        ],
        1.6: [
            "LOAN (online|cepat|kilat|mudah)",
            r"bunga (rendah|ringan|0\S*|nol)",
            "(langsung|cepat|pasti|menit) cair",
        ],
    },
    "promising easy money": {
        3.2: [
            "pesugihan",
            "(penggandaan|menggandakan|gandakan) uang",
            "(uang|dana) (gaib|ghaib)",
            "(angka|nomor) (jitu|gaib|ghaib|togel)",
        ],
        2.4: [
            "togel",
            "(slot|situs) gacor",
            "maxwin",
            "judi online",
            "(agen|bandar) (bola|judi|casino|poker)",
            "bonus (deposit|new member)",
            "(untung|keuntungan|profit|penghasilan|komisi|gaji) ~ (dijamin|pasti|per ?hari|berlipat|jutaan)",
            "(dijamin|pasti) (untung|profit|kaya|tembus)",
        ],
        2.0: [
            "(kerja|tugas) ~ (like|follow|subscribe|paruh waktu)",
            "tanpa (risiko|resiko|modal)",
            "terlilit utang",
            "(dana|uang) (bantuan|hibah)",
            "bantuan (sosial|tunai|dana)",
            "(diskon|cuci gudang|promo|lelang) ~ (iphone|laptop|elektronik|blackberry)",
        ],
    },
    "a relative in trouble": {
        3.2: [
            "(isi|beli|kirim)(kan|in)? ~ RELATIVE ~ pulsa",
            "RELATIVE ~ (isikan|isiin|belikan|beliin|kirimin|minta) ~ pulsa",
            "ini (aku|saya|gue|anakmu|cucumu) ~ TROUBLE ~ (transfer|kirim|butuh|perlu|pinjam)(kan|in)? MONEY",
        ],
        2.4: [
            "RELATIVE ~ (kecelakaan|ditangkap|ditahan|tertangkap|kritis|kantor polisi|ada masalah"
            "|kena tilang)",
            "(aku|saya|gue|anakmu|cucumu) ((lagi|sedang|baru|saja|habis|barusan|tadi|sekarang|kena|mengalami"
            "|ada|di) ){0,3}TROUBLE",
        ],
        2.0: [
            "(isi|beli|kirim)(kan|in)? ~ pulsa ~ nomor",
            r"(ini|pakai) nomor baru\w*",
            "(pinjam|pakai) (hp|nomor) (orang|teman)",
        ],
    },
    "posing as a buyer": {
        2.4: [
            "(sudah|telah) (lihat|melihat|survei|survey|cek) ~ (rumah|tanah|mobil|lokasi"
            r"|ruko)\w* ~ (cocok|minat|berminat)"
        ],
        2.0: [
            r"(berminat|minat|cocok|tertarik) ~ (rumah|tanah|mobil|ruko|kontrakan)\w*",
            r"(nego|masalah|soal|mengenai) harga\w* ~ hubungi",
        ],
    },
    "posing as an official": {
        1.0: [
            "(WE|ini) ~ dari (pihak |kantor |pusat |bagian )?(bank|BRAND|ojk|kepolisian|polda|polres"
            "|bea cukai|pajak|kejaksaan)",
            "(info|pesan|pengumuman|pemberitahuan) resmi",
            "(pelanggan|nasabah) yang terhormat",
            "(pt|dari|program) BRAND",
        ],
    },
    "a scare about an account": {
        2.0: [
            "ACCOUNT ~ ((di|ter) ?blokir|dibekukan|dinonaktifkan|ditangguhkan|diretas|dibobol"
            "|disalahgunakan)",
            "(transaksi|aktivitas) (yang )?mencurigakan",
            "perubahan (tarif|biaya)",
            r"paket\w* ~ (ditahan|tertahan|narkoba)",
        ],
    },
    "asking for secrecy": {
        1.4: [
            "jangan (bilang|cerita|ceritakan|kasih tahu|beri ?tahu) (ke |kepada |sama )?(siapa|orang|KIN)",
            r"jangan (di)?(tutup|matikan|putus) ~ telepon\w*",
            "jangan (telepon|ditelepon|hubungi) dulu",
        ],
    },
    "asking to install an app": {
        3.2: ["(undangan|resi|paket|tilang|tagihan) ~ apk", "anydesk", "teamviewer"],
        1.4: ["apk", "(instal|install|pasang|unduh|download) ~ aplikasi ~ (WE kirim|dikirim)"],
    },
    "pressing for a debt": {
        1.0: [
            "(PAY|lunasi) ~ DEBT",
            "DEBT (YOU|ini)",
            "DEBT ~ PAY",
            "(tidak|belum) (mau |juga |segera )?PAY",
        ],
    },
    "a link or number to follow": {
        0.8: [
            "(klik|kunjungi|buka|cek|lihat) ~ (link|tautan|situs|website|web|www|http|https)",
            "(info|keterangan) ~ (klik|hubungi|kunjungi)",
        ],
    },
}

# Matched against the text as it was typed.
TYPED: dict[str, list[tuple[float, str]]] = {
    "a link or number to follow": [
        (2.0, r"\b(blogspot|wordpress|webs|weebly|wixsite|jimdo|webnode|000webhost|sites\.google|tinyurl)\b"),
        (
            2.0,
            r"\b(bit\.ly|s\.id|cutt\.ly|wa\.me|t\.me)/|\w\.(tk|ml|ga|cf|gq|xyz|top|site|online|club|vip|cc)\b",
        ),
        (1.2, r"(?<!\d)(\+?62|0)[ -]?8([ .-]?\d){8,11}(?!\d)|\[PHONE\]"),  # Also once redacted.
    ],
}

# What, earlier in its sentence, turns a move into a warning against it. "Kalau tidak" is "or else".
WARNINGS = [
    r"\b(jangan|dilarang) (?!lupa|sampai|salahkan|coba|tunggu|kaget|lewatkan|ragu|khawatir)([^ ,]+ ){0,3}$",
    r"(?<!kalau )(?<!jika )\b(tidak|tak) ((akan|pernah|perlu|boleh|usah) (?!bayar)([^ ,]+ ){0,3})?$",
    r"\b(waspada\w*|modus|mengatasnamakan|mengaku|ngaku|hati hati (terhadap|dengan)|(hati|awas) penipu\w*)\b",
    r"\b(jika|kalau|bila|apabila) ada (yang|orang|pihak|oknum)\b",
]
