"""docs/extending.md, followed in a copy of the package."""

import re
import shutil

from tests.manual.pages import ROOT, blocks, follow, shell

PAGE = "docs/extending.md"


def apply(lines, file):
    before, after = ("".join(line[1:] for line in lines if line[0] in signs) for signs in (" -", " +"))
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    if before:
        assert text.count(before) == 1, f"{file.name} no longer has, once: {before}"
        text = text.replace(before, after)
    else:
        text = f"{text}\n\n{after}".lstrip()
    file.write_text(text, encoding="utf-8")


def test_a_feature_set_a_head_and_a_language_are_added(examples, tmp_path):
    shutil.copytree(ROOT / "nadakata", tmp_path / "nadakata")
    (tmp_path / "examples").symlink_to(examples)
    for change in re.split(r"^--- ", "".join(blocks(PAGE, "diff")), flags=re.MULTILINE)[1:]:
        path, *lines = change.splitlines(keepends=True)
        apply(lines, tmp_path / path.strip())
    follow(PAGE, shell(tmp_path, tmp_path))
    assert (tmp_path / "svm-study" / "model" / "model.json").is_file()
