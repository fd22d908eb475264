"""The geometry of a plot. templates/review/plot.html draws it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

WIDTH, HEIGHT = 520, 290
LEFT, RIGHT, TOP, BOTTOM = 74, WIDTH - 24, 14, HEIGHT - 50


@dataclass(frozen=True)
class Axis:
    """One axis of a plot: its range, and its labelled ticks."""

    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def share(self, value: float) -> float:
        return min(1, max(0, (value - self.low) / (self.high - self.low)))


def from_zero(title: str, most: float, label: Callable[[float], str], least_step: float) -> Axis:
    """Makes an axis from 0 with at most five round steps, the last of them at or above `most`."""
    rough = max(most / 5, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * (1 - 1e-9))
    count = max(1, math.ceil(most / step - 1e-9))
    return Axis(title, 0, count * step, [(n * step, label(n * step)) for n in range(count + 1)])


def shares(title: str, most: float) -> Axis:
    return from_zero(title, most, lambda value: f"{value * 100:g}%", 0.002)


def categories(title: str, names: Sequence[str]) -> Axis:
    """Makes an axis of names, with the first at 0, the second at 1, and so on."""
    return Axis(title, -0.5, max(len(names), 1) - 0.5, list(enumerate(names)))


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    row: Sequence[str]
    """The point's values in words, for the table and the tooltip."""
    interval: tuple[float, float] | None = None
    label: str = ""
    chosen: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    empty: str
    """What to say instead when there are no points."""
    x: Axis
    y: Axis
    columns: Sequence[str]
    points: Sequence[Point]
    shape: Literal["dots", "line", "bars"] = "line"
    diagonal: bool = False

    size = WIDTH, HEIGHT
    frame = LEFT, RIGHT, TOP, BOTTOM

    def across(self, value: float) -> float:
        return round(LEFT + self.x.share(value) * (RIGHT - LEFT), 1)

    def down(self, value: float) -> float:
        return round(BOTTOM - self.y.share(value) * (BOTTOM - TOP), 1)
