"""Grids of panels in one style, and their files."""

import io
import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from eightstep.runtime.ledger import replacing

INK, GREY = "#222222", "#8c8c8c"
MOST_PANELS = 24
_OKABE_ITO = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_DPI, _WIDTH = 150, 7.2

mpl.rcdefaults()
mpl.rcParams.update(
    {
        "font.size": 8.5,
        "text.parse_math": False,  # A $ in a column's name is a dollar.
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#666666",
        "axes.titlesize": 9,
        "axes.titley": 1.0,
        "axes.titlelocation": "left",
        "axes.formatter.limits": (-4, 6),
        "xtick.labelsize": 8,
        "ytick.labelsize": 8,
        "lines.linewidth": 1.3,
        "lines.markeredgewidth": 0,
    }
)


def model_colour(place: int) -> str:
    return _OKABE_ITO[place % len(_OKABE_ITO)]


@dataclass(frozen=True)
class Picture:
    file: str
    """From the results folder, so that results can be moved."""
    caption: str
    alt: str
    root: Path = Path()

    @property
    def path(self) -> Path:
        return self.root / self.file

    @property
    def place(self) -> tuple[int, str]:
        """Its step and model, as in figures/7_predictive_check/MODEL/residuals.png."""
        _, folder, *model, _ = self.file.split("/")
        return int(folder.partition("_")[0]), "".join(model)

    def inside(self, root: Path) -> Picture:
        return replace(self, root=root)


@dataclass
class Album:
    """Figures that share a folder and a colour."""

    folder: str
    path_of: Callable[[str], Path]
    colour: str = GREY
    pictures: list[Picture] = field(default_factory=list)

    def add(self, name: str, sheet: Sheet, caption: str, alt: str) -> None:
        file = f"figures/{self.folder}/{name}.png"
        with replacing(self.path_of(file)) as partial:
            sheet.image().save(partial, "png", dpi=(_DPI, _DPI), compress_level=4)
        self.pictures.append(Picture(file, caption, alt))


class Sheet:
    """Margins are fixed, in inches, because an automatic layout draws every figure twice."""

    def __init__(self, count: int = 1, columns: int = 3, height: float = 2.0, left: float = 0.68) -> None:
        rows = math.ceil(count / columns)
        self.columns, self.height, self.left = math.ceil(count / rows), height, left
        self.cell = _WIDTH / self.columns
        self.figure = Figure((_WIDTH, rows * height), _DPI)

    def panel(self, x: str = "", y: str | None = "", title: str = "") -> Axes:
        """The next one. `y=None` leaves out the vertical axis."""
        row, column = divmod(len(self.figure.axes), self.columns)
        left, bottom, top = 0.2 if y is None else self.left, 0.46, 0.26 if title else 0.16
        width, height = self.cell - left - 0.18, self.height - bottom - top
        total = self.figure.get_figheight()
        corner = (column * self.cell + left) / _WIDTH, 1 - ((row + 1) * self.height - bottom) / total
        axes = self.figure.add_axes((*corner, width / _WIDTH, height / total))
        axes.set_xlabel(shortened(x, int(self.cell * 14)))
        axes.xaxis.set_label_coords(0.5, -0.27 / height)
        axes.xaxis.set_major_locator(
            MaxNLocator(max(3, round(width * 2.2)) if width < 3 else 8, steps=[1, 2, 5, 10], min_n_ticks=2)
        )
        axes.set_title(shortened(title, int(width * 15)))
        if y is None:
            axes.yaxis.set_visible(False)
            axes.spines["left"].set_visible(False)
        else:
            label = shortened(y, int(self.height * 24))
            axes.set_ylabel(textwrap.fill(label, int(self.height * 14), max_lines=2, placeholder="…"))
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        return axes

    def add_room_above(self, inches: float) -> None:
        """For a key, once the panels are there."""
        height = self.figure.get_figheight()
        self.figure.set_figheight(height + inches)
        for axes in self.figure.axes:
            axes.set_position(axes.get_position().bounds * np.array([1, height / (height + inches)] * 2))

    def image(self) -> Image.Image:
        canvas = FigureCanvasAgg(self.figure)
        canvas.draw()
        # A palette makes the file, and so the report, a third of the size.
        full = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
        small = full.quantize(method=Image.Quantize.FASTOCTREE)
        palette = small.getpalette() or []
        small.putpalette([255 if value >= 252 else value for value in palette])
        return small


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - 1) // 2 :]}"


def warm_up() -> None:
    """Loads fonts and encoders once, before workers are forked."""
    sheet = Sheet()
    sheet.panel("x", "y", "title").plot([0, 1], "o-")
    sheet.image().save(io.BytesIO(), "png")
