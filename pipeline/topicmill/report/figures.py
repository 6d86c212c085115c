"""Matplotlib figures with one look, made without pyplot, and their files."""

import io
from functools import cache

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from topicmill.errors import TopicmillError
from topicmill.store.location import Location
from topicmill.store.manifests import PathLike
from topicmill.store.single_files import ending_of, writing

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31"
_MARK = "Drawn by topicmill"
# Each format's metadata. With no date, the same plot is the same bytes.
_ENDINGS: dict[str, dict[str, str | None]] = {
    ".png": {"Software": _MARK},
    ".svg": {"Creator": _MARK, "Date": None},
    ".pdf": {"Creator": _MARK, "CreationDate": None},
}
_FONT = "DejaVu Sans"


class Plot(Figure):
    """A figure that a notebook shows by itself."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        finished(self).savefig(image, format="png")
        return image.getvalue()


def new_plot(title: str, width: float = 7.5, height: float = 4.5) -> tuple[Plot, Axes]:
    figure = Plot((width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(title, loc="left", fontweight="bold", fontsize=11)
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def finished(figure: Figure) -> Figure:
    """Keep users' words from being read as formulas, and find fonts for their scripts."""
    texts = figure.findobj(Text)
    families = _families("".join(text.get_text() for text in texts))
    for text in texts:
        text.set_fontfamily(families)
        if "\\mathdefault" not in text.get_text() and text.get_text():  # not a log axis's own
            text.set_parse_math(False)
    return figure


def check_image_path(path: PathLike, *, overwrite: bool = False) -> None:
    if ending_of(path) not in _ENDINGS:
        raise TopicmillError(f"a plot's file must end in one of {', '.join(_ENDINGS)}.")
    place = Location(path)
    if (
        not overwrite
        and place.fs.isfile(place.path)
        and _MARK.encode() not in (place.read() or b"")
    ):
        raise TopicmillError(
            f"{place} exists and is not a topicmill plot. Pass --overwrite, or name another file."
        )


def save_figure(figure: Figure, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a PNG, SVG or PDF, by its ending. Without `overwrite` it replaces only such a plot."""
    check_image_path(path, overwrite=overwrite)
    with writing(path) as local, rc_context({"svg.hashsalt": "topicmill"}):
        finished(figure).savefig(local, dpi=150, metadata=_ENDINGS[ending_of(path)])


def _families(text: str) -> list[str]:
    families, missing = [_FONT], set(map(ord, text)) - set(range(128))
    missing -= _characters(font_manager.findfont(_FONT))
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name))
    for font in fonts:
        is_plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if missing and is_plain and (found := missing & _characters(font.fname)):
            families.append(font.name)
            missing -= found
    return families


@cache
def _characters(font_file: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(font_file).get_charmap())


def shortened(text: str, most: int = 48) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def bars(title: str, labels: list[str], values: list[float], meaning: str) -> Plot:
    """Horizontal bars of shares, the first on top."""
    figure, axes = new_plot(title, height=1.3 + 0.27 * max(len(labels), 4))
    axes.barh(np.arange(len(labels)), 100 * np.array(values))
    axes.set_yticks(range(len(labels)), list(map(shortened, labels)))
    axes.set(xlabel=f"{meaning} (%)", ylim=(len(labels) - 0.4, -0.6))
    axes.tick_params(left=False)
    return figure
