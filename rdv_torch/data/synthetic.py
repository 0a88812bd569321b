"""Collections of invented writers, saved as files in a real layout."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from PIL import Image

from rdv_torch.compute import map_in_threads
from rdv_torch.data.sources import SYNTHETIC_MARKER, Folder, Listing
from rdv_torch.errors import require_choice, require_count
from rdv_torch.storage import cache_root, replacing, source_digest
from rdv_torch.synthesis import documents
from rdv_torch.synthesis.handwriting import signature

#: The paths of genuine and of forged sample ``n`` of writer ``w``.
FILE_NAMES = {
    "folder": ("writer_{w:03}/genuine/{n:02}.png", "writer_{w:03}/forged/{n:02}.png"),
    "cedar": ("full_org/original_{w}_{n}.png", "full_forg/forgeries_{w}_{n}.png"),
    "bengali": ("{w:03}/B-S-{w}-G-{n:02}.tif", "{w:03}/B-S-{w}-F-{n:02}.tif"),
    "hindi": ("{w:03}/H-S-{w}-G-{n:02}.tif", "{w:03}/H-S-{w}-F-{n:02}.tif"),
    "mcyt": ("{w:04}/{w:04}v{n:02}.bmp", "{w:04}/9999_{w:04}f{n:02}.bmp"),
    "gpds": ("{w:03}/c-{w:03}-{n:02}.bmp", "{w:03}/cf-{w:03}-{n:02}.bmp"),
    "utsig": ("Genuine/{w}/{n}.tif", "Forgery/Skilled/{w}/{n}.tif"),
    "sigcomp": ("Offline Genuine/{w:03}_{n}.png", "Offline Forgeries/0999{w:03}_{n}.png"),
}


def write_collection(
    folder: Path,
    writers: int,
    genuine: int,
    forged: int,
    layout: str = "folder",
    seed: int = 0,
    mapper: Callable[..., Iterable[None]] = map_in_threads,
) -> None:
    """Draw and save every image. The marker file comes last, so it also says that all is there.

    Drawing holds the GIL, so for many images a process pool's ``map`` is the faster ``mapper``.
    """
    require_choice("layout", layout, FILE_NAMES)
    for setting, count, least in (
        ("writers", writers, 1),
        ("genuine", genuine, 1),
        ("forged", forged, 0),
        ("seed", seed, 0),
    ):
        require_count(setting, count, least)
    samples = [(n + 1, False) for n in range(genuine)] + [(n + 1, True) for n in range(forged)]
    for _ in mapper(partial(_save, folder, layout, seed), product(range(1, writers + 1), samples)):
        pass
    (folder / SYNTHETIC_MARKER).write_text(f"Invented by rdv_torch with seed {seed}.\n")


def _save(folder: Path, layout: str, seed: int, job: tuple[int, tuple[int, bool]]) -> None:
    writer, (index, is_forged) = job
    path = folder / FILE_NAMES[layout][is_forged].format(w=writer, n=index)
    with replacing(path, durable=False) as draft:
        Image.fromarray(signature(seed, writer, index, is_forged)).save(draft, compress_level=1)


def write_samples(folder: Path) -> None:
    """References of two invented writers, and signatures and documents to ask about the first."""
    files = {"genuine": (1, 6, False), "forged": (1, 1, True), "stranger": (3, 1, False)}
    for writer, name in enumerate(("alice", "bob"), 1):
        files |= {f"{name}/{index}": (writer, index, False) for index in range(1, 6)}
    images = {f"{name}.png": Image.fromarray(signature(0, *each)) for name, each in files.items()}
    images["form.jpg"] = documents.form(signature(0, 1, 7, False), signature(0, 2, 6, False))
    images["cheque.jpg"] = documents.cheque(signature(0, 1, 8, False))
    images["forged_cheque.jpg"] = documents.cheque(signature(0, 1, 35, True))
    images["card.png"] = documents.card([signature(0, 4, index, False) for index in (1, 2, 3)])
    for name, image in images.items():
        with replacing(folder / name) as draft:
            image.save(draft, quality=90)
    (folder / SYNTHETIC_MARKER).write_text("Invented by rdv_torch.\n")


@dataclass(frozen=True)
class Synthetic:
    """Invented writers, drawn once into the cache folder."""

    #: Writers, and genuine and forged samples a writer.
    size: Sequence[int] = (24, 18, 12)
    seed: int = 0
    name: str = "synthetic"

    def find(self) -> Listing:
        writers, genuine, forged = self.size
        key = f"{writers}x{genuine}+{forged}-seed{self.seed}-{source_digest('synthesis/*')[:8]}"
        folder = cache_root() / "synthetic" / key
        if not (folder / SYNTHETIC_MARKER).exists():
            write_collection(folder, writers, genuine, forged, seed=self.seed)
        return Folder(str(folder)).find()
