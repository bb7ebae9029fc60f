"""Any transformers sequence classifier, as the log-odds that a text is harmful. BERT has a quicker path."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from tokenizers.implementations import BertWordPieceTokenizer
from torch import Tensor
from torch.nn import functional

from nadakata.core.errors import UsageError
from nadakata.core.labels import names_no_harm
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.device import DeviceConfig, check_finite
from nadakata.pretrained.operators import Layer, gelu_
from nadakata.pretrained.weights import LayerMaker

# In tokens. In a much longer window one harmful sentence drowns among the others.
_WINDOW, _OVERLAP = 64, 16
_TOKENS_A_BATCH = {"cpu": 512, "cuda": 16_384}

TokenBatch = list[tuple[int, ...]]
BatchMap = Callable[[Callable[[TokenBatch], list[float]], list[TokenBatch]], list[list[float]]]


class TextScore(NamedTuple):
    """The log-odds of a text's worst window, which is `text[start:end]`."""

    log_odds: float
    start: int
    end: int


class TextClassifier:
    """Scores texts with a pretrained classifier, in overlapping windows of tokens.

    `run_batches(work, batches)` maps over batches. No text is padded, so none depends on its batch.
    """

    def __init__(self, checkpoint: Checkpoint, device_config: DeviceConfig, run_batches: BatchMap) -> None:
        config = checkpoint.settings("config.json")
        if not any(kind.endswith("ForSequenceClassification") for kind in config.get("architectures") or []):
            raise UsageError(
                f"'{checkpoint.name}' is not a text classifier (a ...ForSequenceClassification)."
            )
        self._name = checkpoint.name
        self._log_odds = _log_odds_reader(config, checkpoint.name)
        self._tokenizer = _tokenizer(checkpoint, config)
        window = min(_WINDOW, config.get("max_position_embeddings", _WINDOW + 2) - 2)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(window, stride=window * _OVERLAP // _WINDOW)
        self._run_batches, self._batch_size = run_batches, _TOKENS_A_BATCH[device_config.device.type]
        self._network: Callable[[TokenBatch], Tensor] = (
            Bert(config, LayerMaker(checkpoint, device_config))
            if is_plain_bert(config)
            else _by_transformers(checkpoint, device_config)
        )

    def score(self, texts: Sequence[str]) -> list[TextScore]:
        """The score of each text's worst window."""
        windows = [[whole, *whole.overflowing] for whole in map(self._tokenizer.encode, texts)]
        distinct = sorted(
            {tuple(window.ids) for group in windows for window in group}, key=lambda ids: (len(ids), ids)
        )
        results = self._run_batches(self._score_batch, list(self._batches(distinct)))
        scores = dict(zip(distinct, (score for batch in results for score in batch), strict=True))
        found = []
        for group in windows:
            worst = max(group, key=lambda window: scores[tuple(window.ids)])
            starts, ends = zip(*([span for span in worst.offsets if span[1]] or [(0, 0)]), strict=True)
            found.append(TextScore(scores[tuple(worst.ids)], min(starts), max(ends)))
        return found

    def _batches(self, windows: TokenBatch) -> Iterator[TokenBatch]:
        first = size = 0
        for end, window in enumerate(windows, 1):
            size += len(window)
            if size >= self._batch_size or end == len(windows):
                yield windows[first:end]
                first, size = end, 0

    def _score_batch(self, batch: TokenBatch) -> list[float]:
        logits = self._network(batch)
        check_finite(logits, self._name)
        return self._log_odds(logits.float()).tolist()


def _log_odds_reader(config: dict[str, Any], name: str) -> Callable[[Tensor], Tensor]:
    """From logits to the log-odds of harm, by the names of the classifier's labels."""
    named = config.get("id2label") or {"0": "label_0", "1": "label_1"}
    labels = [str(named[key]).lower() for key in sorted(named, key=int)]
    if len(labels) == 1:
        return lambda logits: logits[:, 0]
    harmless = [at for at, label in enumerate(labels) if names_no_harm(label)]
    harmful = [at for at in range(len(labels)) if at not in harmless]
    overall = [at for at in harmful if labels[at] in ("toxic", "toxicity")]
    if harmful and (config.get("problem_type") == "multi_label_classification" or (overall and not harmless)):
        return lambda logits: logits[:, overall or harmful].amax(1)
    if not (harmless and harmful):
        raise UsageError(
            f"Cannot tell which labels of '{name}' mean harm: {', '.join(labels)}. In a copy of the model, "
            "name the harmless one 'clean' under id2label in config.json."
        )
    return lambda logits: logits[:, harmful].logsumexp(1) - logits[:, harmless].logsumexp(1)


def _tokenizer(checkpoint: Checkpoint, config: dict[str, Any]) -> Tokenizer:
    folder, settings = checkpoint.folder, checkpoint.settings("tokenizer_config.json")
    is_wordpiece = (
        is_plain_bert(config) and settings.get("tokenizer_class", "BertTokenizer") == "BertTokenizer"
    )
    if not checkpoint.has_tokenizer:
        raise UsageError(f"'{checkpoint.name}' has no tokenizer. Save one beside it with `save_pretrained`.")
    try:
        if (folder / "tokenizer.json").is_file():
            return Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8-sig"))
        if is_wordpiece:  # Importing transformers takes seconds.
            lowercase, accents = settings.get("do_lower_case", True), settings.get("strip_accents")
            made = BertWordPieceTokenizer(
                str(folder / "vocab.txt"), lowercase=lowercase, strip_accents=accents
            )
            return Tokenizer.from_str(made.to_str())
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
    except Exception as error:  # The tokenizers library raises nothing narrower.
        raise UsageError(f"The tokenizer of '{checkpoint.name}' cannot be read: {error}") from error


def _by_transformers(checkpoint: Checkpoint, device_config: DeviceConfig) -> Callable[[TokenBatch], Tensor]:
    from transformers import AutoModelForSequenceClassification

    from nadakata.pretrained.encoders import load_model, loading

    with loading(f"The classifier '{checkpoint.name}' cannot be loaded"):
        model = load_model(AutoModelForSequenceClassification, checkpoint, dtype=device_config.dtype)
    model.to(device_config.device)

    def run(batch: TokenBatch) -> Tensor:
        groups = (torch.tensor(list(same), device=device_config.device) for _, same in groupby(batch, len))
        return torch.cat([model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits for ids in groups])

    return run


def is_plain_bert(config: dict[str, Any]) -> bool:
    """Whether `Bert` can run the model with this config.json."""
    kind = (
        config.get("model_type"),
        config.get("hidden_act"),
        config.get("position_embedding_type", "absolute"),
    )
    return kind == ("bert", "gelu", "absolute")


class Bert:
    """BERT's sequence classifier without padding, on the quickest kernels.

    Called with texts' tokens, it gives their logits. The texts share one matrix and never meet.
    """

    def __init__(self, config: dict[str, Any], make: LayerMaker) -> None:
        self._device_config, self._heads = make.device_config, config["num_attention_heads"]
        weights, linear = make.weights, make.linear
        self._words = make.table("bert.embeddings.word_embeddings.weight", make.device_config.dtype)
        first_sentence = weights["bert.embeddings.token_type_embeddings.weight"][0]
        self._positions = make.device_config.place(
            weights["bert.embeddings.position_embeddings.weight"] + first_sentence
        )

        def norm(name: str) -> Layer:
            return make.norm(f"{name}.LayerNorm", config.get("layer_norm_eps", 1e-12))

        self._first_norm = norm("bert.embeddings")
        self._layers = [
            (
                linear(*(f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))),
                linear(f"{layer}.attention.output.dense"),
                norm(f"{layer}.attention.output"),
                linear(f"{layer}.intermediate.dense"),
                linear(f"{layer}.output.dense"),
                norm(f"{layer}.output"),
            )
            for layer in (f"bert.encoder.layer.{number}" for number in range(config["num_hidden_layers"]))
        ]
        self._pool = linear("bert.pooler.dense", exact=True)
        self._classify = linear("classifier", exact=True)

    def __call__(self, texts: Sequence[Sequence[int]]) -> Tensor:
        """The logits, (texts, labels). Quickest when texts of one length stand together."""
        device = self._device_config.device
        tokens = torch.tensor([token for text in texts for token in text], device=device)
        positions = torch.tensor([position for text in texts for position in range(len(text))], device=device)
        runs = [(len(list(same)), length) for length, same in groupby(map(len, texts))]
        x = self._first_norm(self._words[tokens] + self._positions[positions])
        for number, (qkv, out, attention_norm, widen, narrow, norm) in enumerate(self._layers, 1):
            mixed = self._attend(qkv(x), runs)
            if number == len(self._layers):  # Only each text's first token is read from here on.
                mixed, x = mixed[positions == 0], x[positions == 0]
            x = attention_norm(out(mixed).add_(x))
            x = norm(narrow(gelu_(widen(x))).add_(x))
        return self._classify(self._pool(x).tanh_())

    def _attend(self, qkv: Tensor, runs: list[tuple[int, int]]) -> Tensor:
        mixed = []
        for group, (count, length) in zip(qkv.split([c * n for c, n in runs]), runs, strict=True):
            queries, keys, values = group.view(count, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            heads = functional.scaled_dot_product_attention(queries, keys, values)
            mixed.append(heads.transpose(1, 2).reshape(count * length, -1))
        return torch.cat(mixed) if len(mixed) > 1 else mixed[0]
