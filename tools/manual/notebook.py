"""The tutorial as a notebook: each Python block becomes a cell."""

import re

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

_PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def notebook_of(markdown: str) -> str:
    cells = []
    for place, text in enumerate(_PYTHON_BLOCK.split(markdown)):  # prose and code take turns
        if place % 2:
            cells.append(new_code_cell(text.strip(), id=f"code-{place}"))
        else:
            cells.append(new_markdown_cell(text.strip(), id=f"prose-{place}"))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return str(nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel}))) + "\n"
