"""Frequent words that tell a language, for `for_starters`. Written by a language model."""

from nadakata.text.word_lists import words

ENGLISH = words("""
    able above accept across act actually add address afraid after afternoon against age ago agree ahead air
    allow almost alone along already alright always amazing angry animal annoy another answer anybody anymore
    anyone anything anyway apologize appointment appreciate around arrive ask asleep ate away awesome awful
    baby balance ball bank beat beautiful became become bed beer before began begin behind believe below best
    better between bill bird birthday bit black block blood blow blue body book boring born boss both bother
    bottle bought box boyfriend brain break breakfast bring bro broke broken brother brought brown bruh build
    burn business busy buy bye came cancel car care carry case cash cat catch caught cause chance change
    charge cheap check cheese chicken child children choose church city class clean clear close clothes club
    coffee cold college color company complain cook cost country couple course cover crazy cry customer cut
    cute cuz dad dance dark daughter dead deal dear death debt decide deep delivery deserve different dinner
    dirty disgusting dm doctor dog doing done door dream dress drink drive drop drunk dude dumb each early
    earth easy eat eight either else end enjoy enough even evening everybody everyone everything exactly
    excuse expect explain eye face fact fake fall family far fast fat father favorite fear felt few fight
    figure fill final find fine finish fire fish fix floor fly follow food fool foot forever forget forgot
    forward found free fresh friday friend front full fun funny future game garbage gave gay girlfriend given
    glad god goes gone goodbye great green ground group grow guess gun guy hair half hand hang happen happy
    hard head health hear heard heart heavy held high himself history hit hold holiday home honest hope
    horrible horse hot hour house however huge human hungry hurry hurt husband ice idea idiot idk important
    inside instead interest issue job join joke jump kid kind kiss knew known lady large late later laugh law
    lazy learn least leave less letter liar lie life light line listen live lmao loan lol long lose loser lost
    lot loud lovely low luck lunch mad made matter maybe meal mean meet message middle mind minute miss mom
    moment monday month morning moron mother mouth move movie mr mrs music nah name nasty near neighbor news
    nice nope north nose notice office often oh okay omg once open order outside overdue owe own paid pain
    paper parent park part party pass password past pathetic payment peace perfect perhaps person pick picture
    piece place plan play please point police poor possible power pretty price probably problem promise proud
    pull push put question quick quiet quite rain rather reach read ready real reason receive red refund
    remember rest return rich ride road rock room rt rude rule run sad safe same saturday save saw scared
    school season seat second seem seen sell sense sent serious service set several shall share shit shoe
    shoot shop short shot show sick side sign simple since sing single sir sister sit sleep slow small smart
    smell smh smile smoke somebody someone something sometimes son song soon sound speak special spend stand
    start stay steal step stick store story straight strange street strong student stuff suck summer sun
    sunday support suppose sure sweet table taken talk taste tbh teach teacher team terrible test text tho
    though thought through throw ticket till tired together told tonight took top touch toward town train
    trash treat tree tried trip trouble true trust truth try turn tweet ugly under understand until use
    useless usual visit voice wait wake walk wall warm wash waste watch water wear weather week weekend weird
    welcome went white whole wife win window winter wish within women wonder wonderful word world worry worse
    worst worth worthless wow write wrong wtf yellow yep yesterday yet yo young
""")

INDONESIAN = words("""
    dasar banget kayak emang bikin cuma doang nggak kok loh lho wkwk haha yuk ayo nyari ngapain ngomong kasih
    punya tahu lihat pakai dapat buat sini sana situ sekarang nanti tadi kemarin baru lebih sampai terus
    rumah makan kerja baik bagus benar salah banyak anak teman nomor rekening pulsa hadiah pinjaman anjing
    babi gila maaf mohon silakan segera hubungi kirim cukup jadi pasti biar mah atuh teh euy
""")

# Function words of the languages most easily taken for those two: those in Latin letters without accents.
NEITHER = words("""
    der das dem und ist ich sie es nicht ein eine einen auf wir zu mit sich sind wird habe haben du er von
    bist dich mich mir dir aber auch noch sehr bitte danke einem einer kein keine machen wie wenn oder nur
    schon wo bei aus nach guten het een niet ik je zijn jij bent wij voor maar naar heb hebt mijn jouw le la
    les et est un une pas vous nous que qui de des il ne suis tu au avec dans moi toi merci bonjour el los las
    y en por una del eres muy pero como esta este tus te gracias hola uma com os em voce sou meu seu muito che
    non sono gli sei molto della questo grazie ang ng mga sa ako ikaw ka ko hindi naman talaga kang po siya
    niya jag och att inte det som ett jeg ikke og ikkje minun olet ja ei olen sinun bir ve sen seni benim
    senin bana nie jest jak cie jestem jsem jsi sunt esti nu wewe mimi kwa yako hain tum mera tera nahi kya
    aap kowe opo ora iki iku karo wis maneh abdi teu naon anjeun pisan
""")
