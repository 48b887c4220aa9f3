"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from nature_dqn.errors import printable


def text_table(rows: Iterable[Sequence[object]], columns: Sequence[str] = ()) -> str:
    """Return aligned plain text with a line for each row. A cell is never read as markup."""
    table = Table(*columns, box=None, pad_edge=False, show_header=bool(columns))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=100_000, color_system=None, force_jupyter=False)
    with console.capture() as capture:
        console.print(table)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())
