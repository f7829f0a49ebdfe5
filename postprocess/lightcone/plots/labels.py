"""Writes labels beside the markers of a scatter plot, so that none covers another label, a marker or a line."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from lightcone.plots.style import GREY

Place = tuple[float, float]

# These are in points. A label at any but the first distance gets a line to its marker.
_FONT_SIZE, _MARKER_RADIUS, _GAP = 8, 4.5, 1.5
_DISTANCES = (8, 20, 34, 50, 68)
# These are in degrees, the best first.
_DIRECTIONS = (45, -135, 0, 180, -45, 135, 90, -90, 22, 68, -112, -158, -22, -68, 112, 158)
_WIDER = 1.1  # a browser may draw the text in another font


class Label(NamedTuple):
    place: Place
    texts: Sequence[str]  # the first that finds room is written
    colour: str


class _Spot(NamedTuple):
    """A place for a label, in pixels."""

    text: str
    box: Bbox
    side: int  # 1 if it is to the right of its marker, -1 if to the left, and otherwise 0
    pointer: Path | None
    marker: NDArray[np.float64]

    def distance_to(self, places: NDArray[np.float64]) -> float:
        """Returns the distance to the nearest of some places."""
        return float(np.linalg.norm(places - np.clip(places, self.box.p0, self.box.p1), axis=-1).min())


def write(axes: Axes, labels: Sequence[Label], markers: Sequence[Place], lines: Sequence[Sequence[Place]]) -> None:
    """Places the labels in their order, and leaves out any that has no room. The axes must be otherwise complete."""
    figure = axes.figure
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    point = figure.dpi / 72
    radius = _MARKER_RADIUS * point
    centres = axes.transData.transform(markers)
    boxes = [Bbox([centre - radius, centre + radius]) for centre in centres]
    paths = [Path(axes.transData.transform(line)) for line in lines if len(line) > 1]
    written: list[Bbox] = []

    def is_free(spot: _Spot) -> bool:
        crossed = written + [box for box in boxes if spot.pointer and not box.contains(*spot.pointer.vertices[0])]
        return (
            all(axes.bbox.contains(*corner) for corner in (spot.box.p0, spot.box.p1))
            and spot.box.count_overlaps(boxes + written) == 0
            # Without a line, a label is taken for that of the nearest marker.
            and (spot.pointer is not None or spot.distance_to(spot.marker) <= spot.distance_to(centres) + point)
            and not any(path.intersects_bbox(spot.box, filled=False) for path in paths)
            and not (spot.pointer and any(spot.pointer.intersects_bbox(box, filled=False) for box in crossed))
        )

    to_data = axes.transData.inverted().transform
    for label in labels:
        spot = next(filter(is_free, _spots(label, axes.transData.transform(label.place), renderer)), None)
        if spot is None:
            continue
        written.append(spot.box)
        x = (spot.box.x0 + spot.box.x1 - spot.side * (spot.box.width - 2 * _GAP * point)) / 2
        look = {"ha": ("center", "left", "right")[spot.side], "va": "center", "fontsize": _FONT_SIZE, "zorder": 6}
        axes.text(*to_data((x, spot.box.y0 + spot.box.height / 2)), spot.text, color=label.colour, **look)
        if spot.pointer:
            paths.append(spot.pointer)
            axes.plot(*to_data(spot.pointer.vertices).T, color=GREY, linewidth=0.5, scalex=False, scaley=False)


def _spots(label: Label, marker: NDArray[np.float64], renderer: RendererAgg) -> Iterator[_Spot]:
    """Yields the places for a label, the best first. Only its last text may lie far from its marker."""
    point = renderer.points_to_pixels(1)
    for text in label.texts:
        width = renderer.get_text_width_height_descent(text, FontProperties(size=_FONT_SIZE), ismath=False)[0]
        half = np.array([_WIDER * width, 1.2 * _FONT_SIZE * point]) / 2 + _GAP * point
        for distance in _DISTANCES if text == label.texts[-1] else _DISTANCES[:1]:
            for angle in map(math.radians, _DIRECTIONS):
                way = np.array([math.cos(angle), math.sin(angle)]).round(9)
                end = marker + distance * point * way
                centre = end + np.sign(way) * half
                pointer = Path([marker, end]) if distance > _DISTANCES[0] else None
                yield _Spot(text, Bbox([centre - half, centre + half]), int(np.sign(way[0])), pointer, marker)
