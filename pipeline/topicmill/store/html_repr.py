"""Tables for notebooks, in which all text stays text."""

from collections.abc import Iterable, Sequence
from html import escape


def html_table(caption: str, rows: Iterable[Sequence[object]], headings: Sequence[str] = ()) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        # Jupyter would typeset what lies between two dollar signs.
        texts = (escape(str(cell)).replace("$", "<span>$</span>") for cell in cells)
        return "".join(f'<{tag} style="text-align:left"><bdi>{t}</bdi></{tag}>' for t in texts)

    head = f"<thead><tr>{line(headings, 'th')}</tr></thead>" if headings else ""
    body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in rows)
    return f"<div><p><b>{escape(caption)}</b></p><table>{head}<tbody>{body}</tbody></table></div>"
