"""Checkpoints with random weights, and sounds that are computed. None needs a download or a decoder."""

import json
import string

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

RATE = 16_000
# Width, layers and heads. All but the first are those of OpenAI's checkpoints.
WHISPER_SIZES = {"toy": (128, 3, 2), "tiny": (384, 4, 6), "small": (768, 12, 12), "medium": (1024, 24, 16)}
_MULTILINGUAL_TOKENS = 51_865
_SMALL = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 128}


def save_whisper(folder, size="toy", bands=80, multilingual=False):
    """A Whisper whose tokenizer writes single bytes. A `multilingual` one has a full-size output layer."""
    tokens = sorted(pre_tokenizers.ByteLevel.alphabet())
    languages = "en id de" if multilingual else "en"
    special = f"endoftext startoftranscript {languages} transcribe startofprev nospeech notimestamps".split()
    if multilingual:
        tokens += [f"w{number}" for number in range(_MULTILINGUAL_TOKENS - len(tokens) - len(special))]
    tokenizer = Tokenizer(models.BPE({token: number for number, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in special])
    width, layers, heads = WHISPER_SIZES[size]
    sizes = {"layers": layers, "attention_heads": heads, "ffn_dim": width * (2 if size == "toy" else 4)}
    config = transformers.WhisperConfig(
        **{f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sizes.items()},
        **{f"{name}_token_id": len(tokens) for name in ("pad", "bos", "eos", "decoder_start")},
        vocab_size=tokenizer.get_vocab_size(),
        d_model=width,
        num_mel_bins=bands,
        init_std=0.08 if size == "toy" else 0.02,
        begin_suppress_tokens=None,
    )
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(config).eval()
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return model


def save_wav2vec2(folder):
    """A wav2vec2 with a CTC head over the letters."""
    folder.mkdir(exist_ok=True)
    tokens = ["<pad>", "<s>", "</s>", "<unk>", "|", *string.ascii_lowercase]
    (folder / "vocab.json").write_text(json.dumps({token: number for number, token in enumerate(tokens)}))
    config = transformers.Wav2Vec2Config(vocab_size=len(tokens), conv_dim=[32] * 7, **_SMALL)
    torch.manual_seed(0)
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
    transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)


def save_classifier(folder, kind):
    """A text classifier of transformers' `kind`, whose tokens are letters."""
    letters = string.ascii_lowercase
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{one}" for one in letters)]
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokens), id2label={0: "neutral", 1: "toxic"}, initializer_range=0.15, **_SMALL
    )
    torch.manual_seed(0)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    vocabulary = {token: number for number, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)


def hum(seconds, pitch=140.0, seed=0):
    """A buzz that swells four times a second and wavers around `pitch`, over a little noise."""
    random, time = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(pitch * (1 + 0.1 * np.sin(random.uniform(2, 5) * time))) / RATE
    buzz = sum(np.sin(harmonic * phase) * random.uniform(0.5, 1) / harmonic for harmonic in range(1, 13))
    return (0.2 * buzz * np.sin(4 * np.pi * time) ** 2 + random.normal(0, 0.01, len(time))).astype(np.float32)
