"""Draws the race's ratios as a bar chart in SVG."""

import math
from html import escape
from typing import NamedTuple

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 170, 110, 66, 20
MET, SHORT, INK = "#2b6cb0", "#c05621", "#1a202c"


class Bar(NamedTuple):
    name: str
    peer: str
    ratio: float
    target: float

    def is_short(self) -> bool:
        return self.ratio < self.target


def draw(bars: list[Bar], processor: str) -> str:
    most = math.ceil(max(max(bar.ratio, bar.target) for bar in bars))
    bottom = TOP + ROW * len(bars)

    def x(ratio: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * ratio / most, 1)

    def text(left: float, top: float, words: str, style: str = "") -> str:
        return f'<text x="{left}" y="{top}" {style}>{escape(words)}</text>'

    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" '
            f'font-family="sans-serif" font-size="12" fill="{INK}">'
        ),
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 24, "Chisu's speed as a multiple of the fastest peer's", 'font-size="16" font-weight="bold"'),
        text(12, 44, f"One thread on {processor}. A tick marks each target; orange bars are short of it."),
    ]
    for ratio in range(most + 1):
        colour = INK if ratio == 1 else "#cbd5e0"
        parts.append(f'<path d="M{x(ratio)} {TOP - 6}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x(ratio), bottom + 16, f"{ratio}×", 'text-anchor="middle"'))
    for index, bar in enumerate(bars):
        top, colour = TOP + ROW * index, SHORT if bar.is_short() else MET
        parts += [
            text(LEFT - 8, top + 11, bar.name, 'text-anchor="end"'),
            f'<path d="M{LEFT} {top + 7}H{x(bar.ratio)}" stroke="{colour}" stroke-width="13"/>',
            f'<path d="M{x(bar.target)} {top - 2}v18" stroke="{INK}" stroke-width="2"/>',
            text(WIDTH - RIGHT + 8, top + 11, f"{bar.ratio:.2f}× {bar.peer}"),
        ]
    return "\n".join(parts + ["</svg>\n"])
