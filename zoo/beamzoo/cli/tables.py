"""Tables for the terminal. Cells are printed as plain text, never as markup."""

import re
from collections.abc import Iterable, Mapping, Sequence

# Into a pipe or a file, a row stays on one line.
UNFOLDED_WIDTH = 1000


def print_rows(rows: Sequence[Mapping[str, str]]) -> None:
    """Rows that share their keys, under those keys as headings."""
    _print(list(rows[0]), (row.values() for row in rows), show_header=True)


def print_facts(facts: Mapping[str, str]) -> None:
    _print(["", ""], facts.items(), show_header=False)


def _print(headings: list[str], rows: Iterable[Iterable[str]], show_header: bool) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, emoji=False, highlight=False)
    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=None, pad_edge=False, show_header=show_header)
    for row in rows:
        table.add_row(*(_printable(cell, console.encoding) for cell in row))
    if not console.is_terminal:
        console.width = UNFOLDED_WIDTH
    console.print(table)


def _printable(text: str, encoding: str) -> str:
    """Names come from files, so they may hold terminal escapes, or letters that the terminal lacks."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).encode(encoding, "replace").decode(encoding)
