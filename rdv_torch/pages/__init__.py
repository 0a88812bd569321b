"""Self-contained HTML pages. Every value is escaped, and a page may load and run nothing."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from importlib.resources.abc import Traversable
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rdv_torch.errors import InputError
from rdv_torch.storage import replacing_privately

#: A page's title lies within this many bytes of its start.
_HEAD_BYTES = 2000


def render(template: Traversable, **values: Any) -> str:
    """Fill a template that extends ``base.html``."""
    return "".join(render_in_parts(template, **values))


def render_in_parts(template: Traversable, **values: Any) -> Iterator[str]:
    """``render`` for a page that is too long to hold in memory."""
    environment = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.from_string(template.read_text(encoding="utf-8")).generate(**values)


def data_url(save: Callable[..., object], kind: str = "png") -> str:
    """The image that ``save(file, format=kind)`` writes, as a URL that holds it."""
    file = BytesIO()
    save(file, format=kind)
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"


def require_replaceable(path: Path, title: str) -> None:
    """A page may take the place of an older one with its ``title``, and of no other file."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page, so {path} should end in .html")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if f"<title>{title}</title>".encode() not in file.read(_HEAD_BYTES):
                raise InputError(f"{path} exists and is no earlier report; name another place")


def write_privately(path: Path, parts: Iterable[str]) -> None:
    """Save a page whole or not at all, readable by its owner alone."""
    with (
        replacing_privately(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(parts)
