"""Keeps the figures that the student's code draws with matplotlib, and renders them once the verdicts are in."""

from __future__ import annotations

import io
import sys

from ..protocol import MAX_FIGURE_BYTES, MAX_FIGURES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A figure is rendered this wide, or narrower if it has too much detail to fit in `MAX_FIGURE_BYTES`.
_WIDTHS_IN_PIXELS = (640, 400)
_COLOURS = 128

# In the order in which they were first seen.
_figures: list[Any] = []
_left_out = 0


def keep_closed_ones() -> None:
    """Has `pyplot.close` hand its figures over first. They then stay in memory, so that has to have room."""
    pyplot: Any = sys.modules.get("matplotlib.pyplot")
    if pyplot is None:
        return
    real_close = pyplot.close

    def close(*args: Any, **kwargs: Any) -> None:
        _keep_open_ones()
        real_close(*args, **kwargs)

    pyplot.close = close


def end_cell() -> None:
    """Jupyter shows a cell's figures when it ends, so the next cell draws in a new one."""
    _keep_open_ones()
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def leave_out_earlier_ones() -> None:
    """What loading the file draws is the same in every unit, and only one unit is to show it."""
    global _left_out
    _keep_open_ones()
    _left_out = len(_figures)


def _keep_open_ones() -> None:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    for manager in sorted(helpers.Gcf.get_all_fig_managers(), key=lambda each: each.num) if helpers else ():
        figure = manager.canvas.figure
        if figure.axes and len(_figures) < _left_out + MAX_FIGURES and not any(figure is kept for kept in _figures):
            _figures.append(figure)


def next_png() -> bytes | None:
    """Renders the oldest figure that has not been given out yet. One that cannot be rendered is passed over."""
    global _left_out
    _keep_open_ones()
    while _left_out < len(_figures):
        _left_out += 1
        for width in _WIDTHS_IN_PIXELS:
            try:
                png = _render(_figures[_left_out - 1], width)
            except Exception:  # Such as a label that is not valid TeX.
                break
            if len(png) <= MAX_FIGURE_BYTES:
                return png
    return None


def _render(figure: Any, width: int) -> bytes:
    """A palette makes a chart's file a third of the size. matplotlib depends on Pillow."""
    image: Any = __import__("PIL.Image").Image
    plain = io.BytesIO()
    dots_per_inch = width / max(figure.get_size_inches())
    options = {"compress_level": 0}
    figure.savefig(plain, format="png", dpi=dots_per_inch, bbox_inches="tight", transparent=False, pil_kwargs=options)
    small = io.BytesIO()
    image.open(plain).convert("RGB").quantize(_COLOURS, image.Quantize.FASTOCTREE).save(small, "png")
    return small.getvalue()
