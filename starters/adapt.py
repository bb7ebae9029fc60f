"""Fine-tune the sentence encoder on both starters' sheets, as a low-rank adapter (LoRA, Hu et al. 2022).

python starters/adapt.py

Run `build.py` afterwards, since the starters' heads read the adapted encoder.
"""

import random
from itertools import chain
from zlib import crc32

import numpy as np
import pandas as pd
import torch
from public import full_sheet
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

from nadakata.acoustic.settings import SENTENCE_ENCODER
from nadakata.pretrained.bert import Bert, by_length, load_tokenizer
from nadakata.pretrained.checkpoint import adapter_file, find_checkpoint
from nadakata.pretrained.device import choose_device_config
from nadakata.pretrained.weights import LayerMaker
from nadakata.starters.starter import KINDS

ADAPTER = "starters-1"
RANK, EPOCHS, BATCH, LEARNING_RATE = 12, 3, 32, 9e-4
_DROPPED_TOKENS, _SMOOTHING, _MOST_TOKENS = 0.06, 0.04, 64
# The adapter never sees one group in so many, so that those rows can set the bar and measure the starters.
_HELD_OUT = {"convabuse": 2, "robocalls": 1}
_HELD_OUT_ELSE = 7


def held_out(sheet):
    """Whether each row is kept from the adapter."""
    steps = sheet.source.map(_HELD_OUT).fillna(_HELD_OUT_ELSE)
    return sheet.speaker.map(lambda group: crc32(group.encode())) % steps == 0


class LowRankMaker(LayerMaker):
    """Makes frozen layers, and adds to each product a low-rank one that learns."""

    def __init__(self, checkpoint):
        super().__init__(checkpoint, choose_device_config("cpu", "float32"))
        self.factors = {}
        self._dtype = torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32

    def linear(self, *names):
        weight, bias = (
            torch.cat([self.weights[f"{name}.{part}"] for name in names]).to(self._dtype)
            for part in ("weight", "bias")
        )
        down = nn.Parameter(torch.randn(RANK, weight.shape[1]) / weight.shape[1] ** 0.5 / 2)
        up = nn.Parameter(torch.zeros(len(weight), RANK))
        self.factors[names] = down, up

        def layer(x):
            x = x.to(self._dtype)
            low = functional.linear(x, down.to(self._dtype))
            return torch.addmm(functional.linear(x, weight, bias), low, up.to(self._dtype).T).float()

        return layer

    def state(self):
        """Each projection's factors, as `AdaptedLayerMaker` reads them."""
        return {
            f"{name}.{part}": factor.detach().half()
            for names, (down, up) in self.factors.items()
            for name, own in zip(names, up.chunk(len(names)), strict=True)
            for part, factor in (("down", down), ("up", own))
        }


def targets(sheets):
    """A row a text, with each starter's share of each class. All are 0 where its sheet lacks the text."""
    unseen = {text for sheet in sheets.values() for text in sheet.text[held_out(sheet)]}
    shares = {
        starter: pd.crosstab(sheet.text.to_numpy(), sheet.label.to_numpy(), normalize="index").reindex(
            columns=["clean", *KINDS[starter]], fill_value=0
        )
        for starter, sheet in sheets.items()
    }
    table = pd.concat(shares, axis=1).fillna(0)
    return table[~table.index.isin(unseen)]


def batches(lengths, draw):
    """Shuffled rows in batches of like length, since attention takes each length on its own."""
    order = draw.sample(range(len(lengths)), len(lengths))
    pools = (order[first : first + 12 * BATCH] for first in range(0, len(order), 12 * BATCH))
    rows = [row for pool in pools for row in sorted(pool, key=lengths.__getitem__)]
    found = [rows[first : first + BATCH] for first in range(0, len(rows), BATCH)]
    return draw.sample(found, len(found))


def head_for(shares, width):
    """A head that starts at the priors. Otherwise the encoder learns them, by ignoring its input."""
    head = nn.Linear(width, shares.shape[1])
    head.weight.data.zero_()
    head.bias.data = (shares.sum(0) + 1).log()
    return head


def loss_of(logits, shares):
    """Cross-entropy of clean against the rest, and half that of the kinds among themselves."""
    flagged, known = shares[:, 1:].sum(1), shares.sum(1)
    odds = logits[:, 1:].logsumexp(1) - logits[:, 0]
    smoothed = flagged * (1 - _SMOOTHING) + _SMOOTHING / 4
    binary = functional.binary_cross_entropy_with_logits(odds, smoothed, known)
    return binary + functional.cross_entropy(logits[:, 1:], shares[:, 1:]) / 2


def adapt(sheets, file, epochs=EPOCHS):
    """Train the adapter under a linear head for each starter, and write it without the heads."""
    torch.manual_seed(0)
    draw, checkpoint = random.Random(0), find_checkpoint(SENTENCE_ENCODER)
    config, make, tokenizer = (
        checkpoint.settings("config.json"),
        LowRankMaker(checkpoint),
        load_tokenizer(checkpoint),
    )
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    bert, table = Bert(config, make), targets(sheets)
    shares = {starter: torch.tensor(table[starter].to_numpy(np.float32)) for starter in sheets}
    heads = nn.ModuleDict({name: head_for(own, config["hidden_size"]) for name, own in shares.items()})
    whole = [tokenizer.encode(text).ids for text in table.index]
    factors = [*chain(*make.factors.values())]
    optimiser = torch.optim.AdamW(
        [{"params": factors}, {"params": heads.parameters(), "lr": 3e-3}], LEARNING_RATE, fused=True
    )
    steps = epochs * -(-len(whole) // BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 60, 1 - step / steps)
    )
    for epoch in range(epochs):
        # Tokens go missing as words do in a transcript. Short texts need all of theirs.
        tokens = [
            [first, *(one for one in inner if len(inner) < 10 or draw.random() > _DROPPED_TOKENS), last]
            for first, *inner, last in whole
        ]
        losses = []
        for rows in batches([*map(len, tokens)], draw):
            batch = [tokens[row] for row in rows]
            *_, last = bert.layers(batch)
            pooled = functional.dropout(torch.cat([group.mean(1) for group in by_length(last, batch)]), 0.1)
            loss = sum(loss_of(head(pooled), shares[name][rows]) for name, head in heads.items())
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_([*factors, *heads.parameters()], 1)
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1} of {epochs}: loss {np.mean(losses):.3f}", flush=True)
    save_file(make.state(), file, {"digest": checkpoint.digest})


if __name__ == "__main__":
    adapt({starter: full_sheet(starter) for starter in KINDS}, adapter_file(ADAPTER))
