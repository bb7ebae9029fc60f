"""Any transformers sequence classifier, as the log-odds that a text is harmful."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from tokenizers.implementations import BertWordPieceTokenizer
from torch import Tensor

from nadakata.core.errors import UsageError
from nadakata.core.labels import names_no_harm
from nadakata.pretrained.bert import Bert, is_plain_bert
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.layers import LayerMaker
from nadakata.pretrained.numerics import Numerics, check_finite

# In tokens. In a much longer window one harmful sentence drowns among the others.
_WINDOW, _OVERLAP = 64, 16
_TOKENS_A_BATCH = {"cpu": 512, "cuda": 16_384}

Batch = list[tuple[int, ...]]
BatchMap = Callable[[Callable[[Batch], list[float]], list[Batch]], list[list[float]]]


class Scored(NamedTuple):
    """The log-odds of a text's worst window, which is `text[start:end]`."""

    log_odds: float
    start: int
    end: int


class TextClassifier:
    """`run_batches(work, batches)` maps over batches. No text is padded, so none depends on its batch."""

    def __init__(self, checkpoint: Checkpoint, numerics: Numerics, run_batches: BatchMap) -> None:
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
        self._run_batches, self._batch_size = run_batches, _TOKENS_A_BATCH[numerics.device.type]
        self._network: Callable[[Batch], Tensor] = (
            Bert(config, LayerMaker(checkpoint, numerics))
            if is_plain_bert(config)
            else _by_transformers(checkpoint, numerics)
        )

    def score(self, texts: Sequence[str]) -> list[Scored]:
        windows = [[whole, *whole.overflowing] for whole in map(self._tokenizer.encode, texts)]
        distinct = sorted(
            {tuple(window.ids) for own in windows for window in own}, key=lambda ids: (len(ids), ids)
        )
        results = self._run_batches(self._score_batch, list(self._batches(distinct)))
        scores = dict(zip(distinct, (score for batch in results for score in batch), strict=True))
        found = []
        for own in windows:
            worst = max(own, key=lambda window: scores[tuple(window.ids)])
            starts, ends = zip(*([span for span in worst.offsets if span[1]] or [(0, 0)]), strict=True)
            found.append(Scored(scores[tuple(worst.ids)], min(starts), max(ends)))
        return found

    def _batches(self, windows: Batch) -> Iterator[Batch]:
        first = size = 0
        for end, window in enumerate(windows, 1):
            size += len(window)
            if size >= self._batch_size or end == len(windows):
                yield windows[first:end]
                first, size = end, 0

    def _score_batch(self, batch: Batch) -> list[float]:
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


def _by_transformers(checkpoint: Checkpoint, numerics: Numerics) -> Callable[[Batch], Tensor]:
    from transformers import AutoModelForSequenceClassification

    from nadakata.pretrained.frozen import load_model, loading

    with loading(f"The classifier '{checkpoint.name}' cannot be loaded"):
        model = load_model(AutoModelForSequenceClassification, checkpoint, dtype=numerics.dtype)
    model.to(numerics.device)

    def run(batch: Batch) -> Tensor:
        groups = (torch.tensor(list(same), device=numerics.device) for _, same in groupby(batch, len))
        return torch.cat([model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits for ids in groups])

    return run
