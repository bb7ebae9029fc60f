"""Any transformers sequence classifier, as the log-odds that a text is harmful. BERT has a quicker path."""

from collections.abc import Callable, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nadakata.core.errors import UsageError
from nadakata.core.labels import names_no_harm
from nadakata.pretrained.bert import BertClassifier, TokenBatch, is_plain_bert, load_tokenizer, token_batches
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.device import DeviceConfig, check_finite
from nadakata.pretrained.weights import LayerMaker

# In tokens. In a much longer window one harmful sentence drowns among the others.
_WINDOW, _OVERLAP = 64, 16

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
        self._tokenizer = load_tokenizer(checkpoint)
        window = min(_WINDOW, config.get("max_position_embeddings", _WINDOW + 2) - 2)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(window, stride=window * _OVERLAP // _WINDOW)
        self._run_batches, self._device = run_batches, device_config.device
        self._network: Callable[[TokenBatch], Tensor] = (
            BertClassifier(config, LayerMaker(checkpoint, device_config))
            if is_plain_bert(config)
            else _by_transformers(checkpoint, device_config)
        )

    def score(self, texts: Sequence[str]) -> list[TextScore]:
        """The score of each text's worst window."""
        windows = [[whole, *whole.overflowing] for whole in map(self._tokenizer.encode, texts)]
        batches = token_batches((window.ids for group in windows for window in group), self._device)
        results = self._run_batches(self._score_batch, batches)
        scores = dict(zip(chain(*batches), chain(*results), strict=True))
        found = []
        for group in windows:
            worst = max(group, key=lambda window: scores[tuple(window.ids)])
            starts, ends = zip(*([span for span in worst.offsets if span[1]] or [(0, 0)]), strict=True)
            found.append(TextScore(scores[tuple(worst.ids)], min(starts), max(ends)))
        return found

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
