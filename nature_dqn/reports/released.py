"""Recognises a report of version 0.1, which kept no list of its files. Its page vouches for the others."""

import base64
import html
import re
from pathlib import Path

from nature_dqn.pages.page import PAGE

_OPENING = re.compile(
    r'<!doctype html>\s<html lang="en">\s<head>\s<meta charset="utf-8">\s<meta name="viewport"[^>]*>\s'
    r"<title>DQN results</title>"
)
_FIGURES = "score", "v", "training", "normalised"
_FIRST_COLUMNS = {
    "scores": "game group seeds",
    "aggregates": "group games statistic",
    "runs": "run group game",
}


def released_files(folder: Path) -> list[str]:
    def content(name: str) -> bytes:
        return (folder / name).read_bytes() if (folder / name).is_file() else b""

    page = content(PAGE).decode(errors="replace")
    if not _OPENING.match(page) or not page.endswith("</html>"):
        return []
    names = [PAGE]
    for figure in _FIGURES:
        if f'base64,{base64.b64encode(content(f"{figure}.png")).decode()}"' in page:
            names += [f"{figure}.png"] + [f"{figure}.pdf"] * (b"Matplotlib" in content(f"{figure}.pdf"))
    known = set(_words(html.unescape(re.sub("<[^>]*>", " ", page))))
    for table, columns in _FIRST_COLUMNS.items():
        for name in (f"{table}.csv", f"{table}.md"):
            heading, *rows = content(name).decode(errors="replace").partition("\n\n")[0].split("\n")
            # A table with a word that the page lacks has been edited.
            if _words(heading)[:3] == columns.split() and known.issuperset(_words(" ".join(rows))):
                names.append(name)
    return names


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]{2,}", text)
