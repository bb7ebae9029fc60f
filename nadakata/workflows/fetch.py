"""`nadakata fetch`: gather the checkpoints that recipes and models need, for a machine without a network."""

import filecmp
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from nadakata.core.options import DEFAULT_ASR
from nadakata.io.atomic import atomic_file, check_writable
from nadakata.io.provenance import Output, OutputGuard
from nadakata.model.model import Model
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint
from nadakata.pretrained.hub import has_all_settings, model_home, note_absent_settings
from nadakata.recipes.files import read_recipe
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.request import encoder_names, may_use_asr

Names = str | Path | Sequence[str | Path]


def fetch(
    out: str | Path,
    *,
    recipes: Names = (),
    models: Names | Model = (),
    asr: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Copy the needed checkpoints into `out`, a Hugging Face cache that `HF_HUB_CACHE` can name elsewhere.

    Without `recipes` or `models`, it gathers what the defaults of every command need. The result has a row a
    checkpoint. One that is a local folder already is listed and not copied.
    """
    check_writable(out, folder=True)
    plans = [read_recipe(name)[1] for name in _listed(recipes if recipes or models else "default")]
    trained = [
        one if isinstance(one, Model) else Model.load(one)
        for one in _listed(models if recipes or models else Model.starter())
    ]
    needed = [one for plan in plans for one in _to_train(plan, asr)]
    needed += [one for model in trained for one in _to_score(model, asr)]
    needed, home, rows = list(dict.fromkeys(needed)), Path(out).expanduser(), []
    OutputGuard(overwrite=overwrite).check(
        copy for checkpoint in needed if checkpoint.revision for copy in _copies(checkpoint, home).values()
    )
    for checkpoint in needed:
        folder = _copy(checkpoint, home) if checkpoint.revision else checkpoint.folder
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        rows.append((checkpoint.name, checkpoint.revision or None, round(size / 1e6), str(folder)))
    return pd.DataFrame(rows, columns=["checkpoint", "revision", "megabytes", "folder"])


def _listed(names: object) -> list:
    return list(names) if isinstance(names, list | tuple) else [names]


def _to_train(recipe: Recipe, asr: str | Path | None) -> Iterator[Checkpoint]:
    if may_use_asr(recipe):
        yield find_checkpoint(asr or DEFAULT_ASR)
    yield from map(find_checkpoint, [*encoder_names(recipe), *_classifiers(recipe)])
    for branch in recipe.branches.values():
        if pretrained := getattr(branch.head, "pretrained", None):
            yield find_checkpoint(pretrained, weights_alone=True)


def _to_score(model: Model, asr: str | Path | None) -> Iterator[Checkpoint]:
    description, checkpoints = model.description, model.checkpoints(asr)
    if description.checkpoint or may_use_asr(description.recipe):
        yield checkpoints.asr
    yield from map(checkpoints.named, [*description.encoders, *_classifiers(description.recipe)])


def _classifiers(recipe: Recipe) -> list[str]:
    return [name for part in recipe.starters for name in part.models]


def _copies(checkpoint: Checkpoint, out: Path) -> dict[Path, Output]:
    """Each file's copy, which needs no record since it is known by its original.

    The weights come last, since a folder that has them counts as whole.
    """
    folder = model_home(out, checkpoint.name) / "snapshots" / checkpoint.revision
    files = sorted(filter(Path.is_file, checkpoint.folder.rglob("*")), key=lambda one: one.stat().st_size)
    return {
        file: Output(
            folder, str(file.relative_to(checkpoint.folder)), "fetch", looks_own=partial(filecmp.cmp, file)
        )
        for file in files
    }


def _copy(checkpoint: Checkpoint, out: Path) -> Path:
    """Real files in place of the cache's links, so that any disk or archive can carry them."""
    home = model_home(out, checkpoint.name)
    folder = home / "snapshots" / checkpoint.revision
    for file, copy in _copies(checkpoint, out).items():
        if not (copy.path.is_file() and copy.looks_own(copy.path)):
            with atomic_file(copy.path) as draft:
                shutil.copyfile(file, draft)
    if has_all_settings(checkpoint.folder):
        note_absent_settings(folder)
    # An older revision that a model is bound to must not displace the one that its bare name stands for.
    named, current = home / "refs" / "main", checkpoint.folder.parent.parent / "refs" / "main"
    if not named.exists() or (current.is_file() and current.read_text() == checkpoint.revision):
        named.parent.mkdir(exist_ok=True)
        with atomic_file(named) as draft:
            draft.write_text(checkpoint.revision)
    return folder
