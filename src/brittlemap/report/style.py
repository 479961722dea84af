"""One style for every figure, safe for colour-blind readers."""

import io
import textwrap
import warnings
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, Self, cast

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.layout_engine import ConstrainedLayoutEngine

from brittlemap.core.messages import warn
from brittlemap.core.runs import Run

ROBUST, BRITTLE, GREY, INK = "#0072B2", "#D55E00", "#A6A6A6", "#222222"  # Okabe and Ito
COLOURS = {"robust": ROBUST, "brittle": BRITTLE, "inconclusive": GREY}
CORRECTNESS = LinearSegmentedColormap.from_list("correctness", [BRITTLE, "#E8DDB5", ROBUST])
WIDTH, DPI = 8.0, 170
WIDE_FONTS = (  # for the scripts that DejaVu lacks, on Linux, macOS and Windows
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
    "Microsoft YaHei",
)
STYLE: dict[Any, Any] = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], ".15"),
    **dict.fromkeys(["xtick.color", "ytick.color"], ".15"),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 9.25),
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 1),
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "lines.solid_capstyle": "round",
    "font.family": ["DejaVu Sans", *[name for name in WIDE_FONTS if name in get_font_names()][:1]],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a user's "$" is a dollar sign
    "pdf.fonttype": 42,
}


class Plot(Figure):
    """A figure that keeps its style wherever it is drawn, and knows its name in a run folder."""

    name = "figure"
    _png = b""  # as it was saved, so that a notebook need not draw it again

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with mpl.rc_context(STYLE), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            super().savefig(*args, **kwargs)
        if any("missing from" in str(warning.message) for warning in caught):
            _no_glyphs(self.name)

    def save(self, run: Run) -> Self:
        """Write the run's figures/<name>.png, and .pdf unless it is quick, with a credit line."""
        with mpl.rc_context(STYLE), warnings.catch_warnings():
            self.supxlabel(
                textwrap.fill(run.credit(), 172), x=0.008, ha="left", size=6, color="#555"
            )
            if engine := self.get_layout_engine():  # which would draw it twice at every save
                warnings.filterwarnings("ignore", "Glyph .* missing from")  # saving reports them
                self.set_dpi(DPI)
                engine.execute(self)
                self.set_layout_engine(None)
        for kind in ["png"] if run.quick else ["png", "pdf"]:
            undated = {"CreationDate": None} if kind == "pdf" else {}
            with run.writing(f"figures/{self.name}.{kind}") as scratch:
                self.savefig(scratch, format=kind, dpi=DPI, metadata=undated)
        self._png = run.path(f"figures/{self.name}.png").read_bytes()
        return self

    def _ipython_display_(self) -> None:
        from IPython.display import Image, display

        if not (png := self._png):
            self.savefig(stream := io.BytesIO(), format="png", dpi=DPI)
            png = stream.getvalue()
        display(Image(png, width=760))


@cache
def _no_glyphs(name: str) -> None:
    warn(
        f"The figure '{name}' shows boxes for characters that no installed font has. For Chinese, "
        "Japanese or Korean install Noto Sans CJK, then delete Matplotlib's font list in the "
        "folder that matplotlib.get_cachedir() names."
    )


def saved_as(name: str) -> Callable[[Callable[..., Figure]], Callable[..., Plot]]:
    """Style and name what a function draws."""

    def decorate(draw: Callable[..., Figure]) -> Callable[..., Plot]:
        @wraps(draw)
        def styled(*args: Any, **kwargs: Any) -> Plot:
            with mpl.rc_context(STYLE), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing from")  # saving reports them
                plot = cast(Plot, draw(*args, **kwargs))
            plot.name = name
            return plot

        return styled

    return decorate


def canvas(title: str, height: float) -> Figure:
    figure = Plot(figsize=(WIDTH, height), layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.07))
    figure.suptitle(title, x=0.008, ha="left", weight="bold", size=11)
    return figure


def empty(title: str, message: str) -> Figure:
    figure = canvas(title, 1.9)
    axes = figure.subplots()
    axes.axis("off")
    axes.text(0.5, 0.5, textwrap.fill(message, 90), ha="center", va="center")
    return figure


def as_percent(axes: Axes, axis: str) -> None:
    ticks = getattr(axes, f"{axis}axis")
    ticks.set_major_formatter(lambda share, _: f"{round(100 * share, 4):zg}%")
