"""`nadakata check`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table

import nadakata
from nadakata.cli.arguments import Folds, TaskKind
from nadakata.cli.options import with_shared_options
from nadakata.cli.printing import plain
from nadakata.core.progress import stderr

if TYPE_CHECKING:
    from nadakata.checking.telling import Account

_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold blue"}
_WIDEST = 120
_OUT_HELP = "A .csv, .jsonl, .parquet or .xlsx file that lists every row of every finding."


@with_shared_options(but=("asr", "hints", "full_padding", "device", "precision", "cluster"))
def check(
    manifests: Annotated[
        list[str], typer.Argument(metavar="MANIFEST...", help="Sheets, or folders with a subfolder a class.")
    ],
    out: Annotated[str | None, typer.Option(metavar="FILE", help=_OUT_HELP)] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with status 1 on warnings too.")] = False,
    task: TaskKind = None,
    folds: Folds = None,
    **options: Any,
) -> None:
    """Show what would spoil a study: bad files, duplicates, rare classes, and what gives the label away."""
    checkup = nadakata.check(manifests, out=out, task=task, folds=folds, **options)
    piped = out is None and not sys.stdout.isatty()
    if piped:
        from nadakata.io.results.tables import write_csv

        write_csv([checkup.rows], sys.stdout)
        sys.stdout.flush()
    _show(checkup.account, stderr if piped else Console(), out)
    if not checkup.ok or (strict and checkup.summary["warnings"]):
        raise typer.Exit(1)


def _show(account: "Account", console: Console, out: str | None) -> None:
    if not console.is_terminal:  # Unwrapped lines suit a log, and grep.
        console.print(plain(account), soft_wrap=True)
        return
    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for item in account.items:
        table.add_row(plain(item.severity, _STYLES[item.severity]), plain(item.message, "bold"))
        for row in item.rows:
            table.add_row("", plain(row, "cyan"))
        table.add_row("", plain(item.advice))
        table.add_row()
    width = min(console.width, _WIDEST)
    console.print(plain("\n".join(account.overview)), width=width)
    if account.items:
        console.print()
        console.print(table, width=width)
    console.print(plain(account.verdict, "bold" if account.items else "green"))
    if any(item.rows for item in account.items):
        console.print(
            plain(f"Every row is listed in {out}." if out else "--out FILE lists every row.", "dim")
        )
