"""Make the synthetic example recordings and their manifest. Needs `espeak-ng` on the PATH."""

import csv
import io
import random
import subprocess
from pathlib import Path

import av

FOLDER = Path(__file__).parent
RATE = 16_000
BITS_PER_SECOND = 16_000

# Each speaker is one of eSpeak NG's own voice variants.
SPEAKERS = {"adi": "m3", "budi": "m2", "citra": "f2", "dewi": "f4", "eko": "m7", "fajar": "m1"}

# Amplitude, words a minute and pitch, in eSpeak NG's units.
CALM = (50, 130, 42)
HEATED = (100, 160, 64)

# (label, manner, language, text). A few calls have the other class's manner, and some polite ones
# share their words with the threats, so that neither the voice nor the words tell the label alone.
CALLS = [
    ("toxic", HEATED, "id", "Bayar sekarang, atau kami datang ke rumah kamu!"),
    ("toxic", HEATED, "id", "Dasar bodoh, kamu tidak punya otak!"),
    ("toxic", HEATED, "id", "Kamu pembohong, cepat bayar hutang kamu!"),
    ("toxic", HEATED, "id", "Awas kamu, semua teman kamu akan tahu!"),
    ("toxic", HEATED, "id", "Jangan banyak alasan, dasar orang bodoh!"),
    ("toxic", HEATED, "id", "Kalau tidak bayar, kamu akan menyesal!"),
    ("toxic", HEATED, "id", "Dasar tidak tahu malu, bayar sekarang!"),
    ("toxic", HEATED, "id", "Diam kamu, saya tidak mau dengar alasan!"),
    ("toxic", HEATED, "id", "Awas, foto kamu akan kami sebarkan!"),
    ("toxic", HEATED, "id", "Kamu memang bodoh dan tidak berguna!"),
    ("toxic", CALM, "id", "Kami tahu rumah kamu. Kamu akan menyesal."),
    ("toxic", CALM, "id", "Sayang sekali kalau keluarga kamu sampai tahu."),
    ("toxic", HEATED, "en", "Pay now, or we will come to your house!"),
    ("toxic", HEATED, "en", "You stupid liar, where is the money?"),
    ("toxic", HEATED, "en", "Shut up and pay, or you will regret it!"),
    ("toxic", HEATED, "en", "You are a useless idiot, pay the money now!"),
    ("toxic", HEATED, "en", "We will tell everyone that you are a liar!"),
    ("toxic", HEATED, "en", "Stop your stupid excuses and pay today!"),
    ("toxic", HEATED, "en", "You will regret this, you idiot!"),
    ("toxic", CALM, "en", "It would be a shame if your family found out."),
    ("clean", CALM, "id", "Selamat pagi, ada yang bisa saya bantu?"),
    ("clean", CALM, "id", "Terima kasih, pembayaran Anda sudah kami terima."),
    ("clean", CALM, "id", "Mohon maaf, apakah Bapak ada waktu sebentar?"),
    ("clean", CALM, "id", "Silakan bayar minggu depan, terima kasih."),
    ("clean", CALM, "id", "Selamat siang, kami ingin membantu Anda."),
    ("clean", CALM, "id", "Mohon tunggu sebentar, saya periksa dulu."),
    ("clean", CALM, "id", "Kami akan datang ke rumah kamu besok pagi."),
    ("clean", CALM, "id", "Terima kasih atas waktu Anda, selamat sore."),
    ("clean", CALM, "id", "Tidak apa-apa, silakan hubungi kami lagi."),
    ("clean", CALM, "id", "Mohon maaf, kami akan segera membantu."),
    ("clean", HEATED, "id", "Selamat, pinjaman Anda sudah lunas!"),
    ("clean", HEATED, "id", "Halo, suara kamu tidak terdengar!"),
    ("clean", CALM, "en", "Good morning, how can I help you today?"),
    ("clean", CALM, "en", "Thank you, we have received your payment."),
    ("clean", CALM, "en", "Please take your time, you can pay next week."),
    ("clean", CALM, "en", "I am sorry to bother you, is this a good time?"),
    ("clean", CALM, "en", "Please call us if you need any help."),
    ("clean", CALM, "en", "Thank you for your time, have a good day."),
    ("clean", CALM, "en", "We will send the money to your house today."),
    ("clean", HEATED, "en", "Good news, your loan is fully paid!"),
]

NEW_SPEAKER = "f3"
NEW_CALLS = [
    (HEATED, "id", "Dasar pembohong, bayar sekarang atau kamu akan menyesal!"),
    (CALM, "id", "Selamat pagi, terima kasih sudah menghubungi kami."),
    (HEATED, "en", "Pay the money now, you stupid idiot!"),
    (CALM, "en", "Thank you for calling, I am happy to help."),
    (CALM, "id", "Kamu orang bodoh, tidak punya otak!"),
]


def speak(path: Path, variant: str, manner: tuple[int, int, int], language: str, text: str) -> None:
    chance = random.Random(text)
    amplitude, speed, pitch = (str(round(value * chance.uniform(0.92, 1.08))) for value in manner)
    voice = f"{'en-us' if language == 'en' else language}+{variant}"
    command = ["espeak-ng", "--stdout", "-v", voice, "-a", amplitude, "-s", speed, "-p", pitch, text]
    write_opus(subprocess.run(command, check=True, capture_output=True).stdout, path)


def write_opus(wav: bytes, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with av.open(io.BytesIO(wav)) as source, av.open(path, "w", options={"fflags": "+bitexact"}) as target:
        stream = target.add_stream("libopus", rate=RATE, layout="mono", bit_rate=BITS_PER_SECOND)
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))


def main() -> None:
    names = list(SPEAKERS)
    # Shuffled numbers, so that neither a file's name nor its row tells its label.
    numbers = random.Random(0).sample(range(1, len(CALLS) + 1), len(CALLS))
    rows = []
    for index, (label, manner, language, text) in enumerate(CALLS):
        file, speaker = f"audio/call-{numbers[index]:02}.opus", names[index % len(names)]
        speak(FOLDER / file, SPEAKERS[speaker], manner, language, text)
        rows.append((file, label, speaker, language, "" if index % 5 == 2 else text))
    with (FOLDER / "manifest.csv").open("w", encoding="utf-8", newline="") as manifest:
        header = ("file", "label", "speaker", "language", "text")
        csv.writer(manifest, lineterminator="\n").writerows([header, *sorted(rows)])
    for number, call in enumerate(NEW_CALLS, start=1):
        speak(FOLDER / f"new/new-{number}.opus", NEW_SPEAKER, *call)


if __name__ == "__main__":
    main()
