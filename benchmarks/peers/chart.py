"""Pairs of bars as SVG. There is no background, and each colour reads on both white and black."""

from collections.abc import Mapping, Sequence
from html import escape

_INK = "#767c85"
_COLOURS = ("#2f81f7", "#9aa1a9")
_WIDTH, _LEFT, _LENGTH = 640, 210, 380
_TOP, _ROW, _BAR = 60, 34, 12


def bars(title: str, series: Sequence[str], rows: Mapping[str, Sequence[float]]) -> str:
    """Each row has a share, from 0 to 1, for each series."""
    marks = [_text(0, 16, title, 'font-size="15" font-weight="600"')]
    for n, name in enumerate(series):
        x = _LEFT + 160 * n
        marks += [_bar(x, 32, _BAR, _COLOURS[n]), _text(x + _BAR + 6, 42, name)]
    for row, (label, shares) in enumerate(rows.items()):
        top = _TOP + row * _ROW
        marks.append(_text(_LEFT - 12, top + _BAR + 5, label, 'text-anchor="end"'))
        for n, share in enumerate(shares):
            y, length = top + n * (_BAR + 1), round(share * _LENGTH)
            marks.append(_bar(_LEFT, y, length, _COLOURS[n]))
            marks.append(_text(_LEFT + length + 5, y + _BAR - 2, f"{share:.0%}", 'font-size="11"'))
    height = _TOP + len(rows) * _ROW
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    look = f'font-family="system-ui, sans-serif" font-size="13" fill="{_INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {look}>'
    return "\n".join([opening, f"<title>{escape(title)}</title>", *marks, "</svg>\n"])


def _text(x: int, y: int, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'


def _bar(x: int, y: int, length: int, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{length}" height="{_BAR}" rx="2" fill="{colour}"/>'
