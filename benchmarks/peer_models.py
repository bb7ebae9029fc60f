"""Converts a Whisper checkpoint to 8 bits for one of `peers.py`'s engines. `speed.py` runs it once for each.

python benchmarks/peer_models.py ENGINE CHECKPOINT_FOLDER OUT_FOLDER
"""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

# From transformers' names of the weights to OpenAI's, which whisper.cpp keeps. The order matters.
GGML_NAMES = {
    r"^model\.": "",
    r"\.layers\.": ".blocks.",
    r"^encoder\.layer_norm": "encoder.ln_post",
    r"^decoder\.layer_norm": "decoder.ln",
    r"embed_positions\.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}
GGML_SIZES = (
    "vocab_size max_source_positions d_model encoder_attention_heads encoder_layers "
    "max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins"
)
GGML_MAGIC, GGML_MOSTLY_Q8_0 = 0x67676D6C, 2007
GGML_FLOAT32, GGML_FLOAT16, GGML_Q8_0 = 0, 1, 8


def for_faster_whisper(checkpoint, out):
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(
        str(checkpoint), copy_files=["tokenizer.json", "preprocessor_config.json"]
    )
    converter.convert(str(out), quantization="int8", force=True)


def for_openvino(checkpoint, out):
    export = [sys.executable, "-m", "optimum.commands.optimum_cli", "export", "openvino", "-m", checkpoint]
    task = ["--task", "automatic-speech-recognition-with-past", "--weight-format", "int8"]
    subprocess.run([*export, *task, out], check=True)


def for_whisper_cpp(checkpoint, out):
    """ggml's file: the sizes, the mel filters, the vocabulary, and each tensor after its shape and name."""
    from safetensors.numpy import load_file
    from transformers import WhisperFeatureExtractor
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    def integers(*values):
        return struct.pack(f"<{len(values)}i", *values)

    config, vocabulary = (
        json.loads((checkpoint / name).read_bytes()) for name in ("config.json", "tokenizer.json")
    )
    filters = WhisperFeatureExtractor.from_pretrained(checkpoint).mel_filters.T.astype("<f4")
    byte_of, numbers = (
        {letter: byte for byte, letter in bytes_to_unicode().items()},
        vocabulary["model"]["vocab"],
    )
    with (out / "q8_0.bin").open("wb") as file:
        file.write(integers(GGML_MAGIC, *(config[name] for name in GGML_SIZES.split()), GGML_MOSTLY_Q8_0))
        file.write(integers(*filters.shape) + filters.tobytes() + integers(len(numbers)))
        for token in sorted(numbers, key=numbers.get):
            file.write(integers(len(token)) + bytes(map(byte_of.get, token)))
        for name, tensor in load_file(checkpoint / "model.safetensors").items():
            for pattern, replacement in GGML_NAMES.items():
                name = re.sub(pattern, replacement, name)
            shape = (*tensor.shape, 1) if re.search(r"conv\d\.bias", name) else tensor.shape
            kind, data = _ggml_tensor(name, tensor.astype("<f4"))
            file.write(integers(len(shape), len(name), kind, *shape[::-1]) + name.encode() + data.tobytes())


def _ggml_tensor(name, tensor):
    if tensor.ndim == 1 or "positional" in name:
        return GGML_FLOAT32, tensor
    if tensor.ndim == 3:
        return GGML_FLOAT16, tensor.astype("<f2")
    blocks = tensor.reshape(-1, 32)
    scales = np.abs(blocks).max(axis=1, keepdims=True) / 127
    steps = np.round(blocks / scales.clip(1e-30)).astype(np.int8)
    return GGML_Q8_0, np.hstack([scales.astype("<f2").view(np.int8), steps])


CONVERTERS = {"faster-whisper": for_faster_whisper, "openvino": for_openvino, "whisper.cpp": for_whisper_cpp}

if __name__ == "__main__":
    engine, source, target = sys.argv[1:]
    Path(target).mkdir(parents=True, exist_ok=True)
    CONVERTERS[engine](Path(source), Path(target))
