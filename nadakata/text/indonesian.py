"""Indonesian word lists. They are model-labelled, and drawn from no corpus."""

from nadakata.text.word_lists import variants, words

STOP_WORDS = words("""
    adalah adapun agar akan antara atau bagi bahwa dalam dan dari daripada deh dengan di dong hingga ialah
    ini itu juga kah karena ke kemudian kepada lah lalu maka maupun merupakan nah nih oleh pada para pun
    sang sebagai sebuah secara sedang sehingga serta si sih suatu telah tentang terhadap tersebut tuh untuk
    yaitu yakni yang
""")

# Frequent words that tell the language. Negations and pronouns are here, and never among the stop words.
COMMON_WORDS = words("""
    tidak tak bukan jangan belum tanpa kurang aku saya gue kamu kau engkau anda lu kalian dia ia beliau kami
    kita mereka nya ku mu ada apa siapa kapan mana kenapa bagaimana berapa sudah masih mau bisa boleh harus
    saja lagi kalau tapi jadi sama semua sangat banget ya iya kok kan bapak ibu pak bu mas mbak kak bang
    orang hari jam uang bayar tolong halo selamat terima kasih pagi siang malam besok rp rupiah rb jt persen
""")

# Spellings of one word. Words of another register (gue, lu, duit) stay apart, since the register is a signal.
SLANG = variants("""
    tidak: gak ga gk nggak ngga ngak enggak engga nggk ngk kagak kaga ndak nda tdk tida gx;
    tidak ada: gada gaada gakada; tidak bisa: gabisa gakbisa gbs; tidak mau: gamau gakmau;
    tidak tahu: gatau gaktau gtw; tidak usah: gausah gakusah gosah; tidak jelas: gaje gajelas;
    tidak apa apa: gapapa gpp gakpapa; bukan: bkn; jangan: jgn jng jngn; belum: blm blom belom blum lom;
    saya: sy sya; aku: aq akuh; gue: gw gua gwe guwe; lu: lo loe elo elu lw; kamu: kmu qm kamuh;
    kalian: klian; mereka: mrk mreka; kita: kt qta; dia: dy; nya: ny;
    yang: yg yng; dengan: dgn dg dngn; dan: dn; dari: dr dri; untuk: utk untk; dalam: dlm dalem; pada: pd;
    kepada: kpd; daripada: drpd; karena: krn karna krna; bahwa: bhw; adalah: adlh; akan: akn; atau: ato atw;
    juga: jg jga; sebagai: sbg; tersebut: tsb; tentang: ttg; terhadap: thd; oleh: olh; sedang: sdg;
    sehingga: shg; ini: ni; itu: tu; dong: donk dunk; deh: dech; sih: sich; kok: koq;
    di sini: disini dsini; di sana: disana; di situ: disitu; di mana: dimana dmn dmna;
    ke mana: kemana kmn; ke sini: kesini; ke sana: kesana; mana: mn;
    sudah: udah udh sdh dah uda sdah; saja: aja aj sj ajah; lagi: lg lgi; masih: msh masi; sama: sm;
    kalau: kalo klo kl klu klau kalu; tapi: tp tpi; jadi: jd jdi; bisa: bs bsa; mau: mo; harus: hrs;
    boleh: blh; memang: emang emg mmg; banget: bgt bngt; sangat: sgt; banyak: byk bnyk;
    sedikit: dikit sdkt; semua: smua; cuma: cuman cm cma; hanya: hny; lebih: lbh; kurang: krg;
    seperti: spt sprti; kayak: kyk kek;
    begitu: gitu gt gtu bgtu; begini: gini; bagaimana: gimana gmn gmna bgmn;
    kenapa: knp napa knapa; apa: ap; kapan: kpn; berapa: brp brapa; mungkin: mgkn;
    sekarang: skrg skr skrng; besok: bsk; kemarin: kmrn kemaren kmarin; nanti: ntar nnti tar entar;
    sebentar: bentar sbntr; dulu: dlu dl; tadi: td; terus: trs trus; sampai: sampe smp smpe ampe;
    setelah: stlh; sebelum: sblm; selalu: slalu sll; pernah: prnh; tetap: tetep ttp; sendiri: sndiri;
    hari: hr; minggu: mgg; bulan: bln; tahun: thn; tanggal: tgl; menit: mnt; malam: malem mlm; waktu: wkt;
    orang: org orng; teman: temen tmn; anak: ank; bapak: bpk; mbak: mba; saudara: sodara sdr;
    cewek: cewe cwe; cowok: cowo cwo; rumah: rmh; jalan: jln; kerja: krj; sayang: syg; keluarga: klrg;
    tahu: tau; pakai: pake pk pke; lihat: liat; dengar: denger; dapat: dapet dpt; kasih: ksh; punya: pny;
    ingin: pengen pingin pengin; bilang: blg; buat: bwt; pikir: fikir; ingat: inget; masuk: msk;
    benar: bener bnr; betul: btl; cepat: cepet cpt; malas: males; kesal: kesel; senang: seneng;
    pintar: pinter; diam: diem; capek: cape; ramai: rame; habis: abis; dekat: deket;
    terima kasih: makasih makasi mksh trims terimakasih tks; tolong: tlg tlng; mohon: mhn; maaf: maap mf;
    silakan: silahkan; selamat: slmt; halo: hallo helo; oke: ok okey okay; iya: iy iyah; ya: yah;
    utang: hutang; bayar: byr; pinjam: pinjem; pinjaman: pinjeman; transfer: tf trf tranfer; kirim: krm;
    rekening: rek; nomor: nomer nmr; nomor rekening: norek; telepon: telpon telp tlp tlpn telfon;
    hubungi: hub; segera: sgr; hadiah: hdh; duit: duwit; izin: ijin;
    dan lain lain: dll; dan sebagainya: dsb; yang terhormat: yth;
    anjing: anjg ajg anj njing anjeng anying anjink; anjir: njir anjrit anjay; bangsat: bgst bngst bangsad;
    goblok: goblog gblk gblg; tolol: tll; bodoh: bodo bdh; bego: bege; kampret: kmprt; tai: taik tahi taek;
    kontol: kntl; memek: mmk; ngentot: ngntt ngentod; bacot: bct bacod; brengsek: berengsek;
    jancuk: jancok dancok; monyet: nyet; setan: syaitan; mampus: mampos;
    delapan: lapan; miliar: milyar; triliun: trilyun triliyun; persen: prosen; dolar: dollar; pertama: kesatu
""")

KNOWN_WORDS = STOP_WORDS.union(COMMON_WORDS, SLANG)
