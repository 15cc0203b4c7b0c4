"""What each still shows. A test holds docs/gallery.md to it."""

from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PICTURES = ROOT / "docs" / "gallery"

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class View:
    target: Triple
    width: float  # Metres across the picture, at the target.
    azimuth: float  # Degrees about z, from a camera that looks along +y.
    elevation: float


@dataclass(frozen=True)
class Still:
    scene: str
    frames: tuple[int, ...]  # Several stand side by side, along x.
    overrides: tuple[str, ...]
    view: View
    liquid: str  # One of the add-on's looks.
    backdrop: Triple
    # A finish for each collider, and for any emitter that is drawn as a nozzle, by name.
    finishes: dict[str, str] = field(default_factory=dict)
    # The colour that clear liquid leaves of white light, over a tenth of the view's width.
    tint: Triple | None = None
    whitewater: bool = False
    floor: float = 0  # Its height.

    @property
    def scene_file(self) -> Path:
        return ROOT / "apps" / "scenes" / f"{self.scene}.toml"

    @property
    def set_flags(self) -> list[str]:
        return [word for override in self.overrides for word in ("--set", override)]


STILLS = {
    "splash": Still(
        scene="dam_break",
        frames=(11,),
        overrides=("domain.resolution=128",),
        view=View((1.33, 0.5, 0.27), 1.95, 48, 20),
        liquid="water",
        backdrop=(0.17, 0.25, 0.33),
        finishes={"pillar": "coral"},
        tint=(0.5, 0.92, 0.96),
        whitewater=True,
    ),
    "glass": Still(
        scene="pour",
        frames=(48,),
        overrides=("domain.voxels_per_meter=500",),
        view=View((0, 0, 0.062), 0.21, 10, 16),
        liquid="water",
        backdrop=(0.5, 0.64, 0.76),
        finishes={"glass": "glass"},
        tint=(0.82, 0.95, 0.98),
    ),
    "bottle": Still(
        scene="glugging_bottle",
        frames=(44,),
        overrides=("domain.voxels_per_meter=450",),
        view=View((-0.035, 0, 0.158), 0.47, 4, 6),
        liquid="water",
        backdrop=(0.62, 0.58, 0.5),
        finishes={"bottle": "glass", "glass": "glass"},
        tint=(0.45, 0.8, 0.95),
    ),
    "honey": Still(
        scene="coiling_honey",
        frames=(72,),
        overrides=(),
        view=View((0.058, 0.06, 0.024), 0.105, 0, 22),
        liquid="honey",
        backdrop=(0.75, 0.7, 0.62),
        tint=(0.96, 0.56, 0.07),
    ),
    "toothpaste": Still(
        scene="toothpaste",
        frames=(27,),
        overrides=("domain.voxels_per_meter=1600", "surface.kernel_radius=3.5"),
        view=View((0.028, 0, 0.0135), 0.056, -22, 18),
        liquid="toothpaste",
        backdrop=(0.6, 0.27, 0.22),
        finishes={"handle": "navy", "bristles": "white", "tube": "steel"},
    ),
    "drops": Still(
        scene="dripping_tap",
        frames=(30, 42, 45, 46, 49),
        overrides=("surface.kernel_radius=3.5",),
        view=View((0, 0, 0.0205), 0.04, 0, 4),
        liquid="water",
        backdrop=(0.16, 0.42, 0.5),
        finishes={"tap": "steel", "mouth": "steel"},
        floor=-0.004,
    ),
    "floating": Still(
        scene="floating_crates",
        frames=(12,),
        overrides=("domain.voxels_per_meter=80",),
        view=View((1.03, 0.4, 0.18), 1.4, 32, 24),
        liquid="water",
        backdrop=(0.55, 0.56, 0.55),
        finishes={"crate": "coral", "log": "wood", "stone": "stone"},
        tint=(0.58, 0.88, 0.94),
    ),
}
