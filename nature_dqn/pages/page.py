"""A page that needs no other file, and its figures as files of their own."""

import base64
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

PAGE = "index.html"
FORMATS = "png", "pdf"
_PACKAGE = Path(__file__).parent.parent  # templates are named from here
# Users' text is never read as mathematics, and a PDF's text stays text.
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


class Drawing(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure | None  # None if there is nothing to draw


def page_files(template: str, drawings: Iterable[Drawing], **values: Any) -> dict[str, bytes]:
    """Return the page and its figures by file name. Pass a generator, so that it draws in our style."""
    files, shown = {}, []
    with matplotlib.rc_context(_STYLE):
        for drawing in drawings:
            if drawing.figure:
                for format in FORMATS:
                    drawing.figure.savefig(content := io.BytesIO(), format=format, dpi=130)
                    drawing.figure.set_layout_engine("none")  # laying out is slow, and once is enough
                    files[f"{drawing.name}.{format}"] = content.getvalue()
                shown.append((drawing._replace(figure=None), data_url(files[f"{drawing.name}.png"])))
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(_PACKAGE), autoescape=True)
    page = templates.get_template(template).render(figures=shown, **values)
    return {PAGE: page.encode(errors="replace")} | files


def data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
