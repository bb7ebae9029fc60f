"""The words that the patterns of `scam_moves` are made of. Written by a language model, from no corpus."""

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
