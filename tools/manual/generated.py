"""The files in docs/ that are written from other files."""

from pathlib import Path

from . import reference
from .notebook import notebook_of

ROOT = Path(__file__).resolve().parents[2]


def generated_files() -> dict[Path, str]:
    docs = ROOT / "docs"
    return {
        docs / "reference" / "settings.md": reference.settings_page(),
        docs / "reference" / "commands.md": reference.commands_page(),
        docs / "reference" / "python.md": reference.python_page(),
        docs / "reference" / "logs.md": reference.logs_page(),
        docs / "tutorial.ipynb": notebook_of((docs / "tutorial.md").read_text("utf-8")),
    }
