"""Self-contained HTML pages. Every value is escaped, and a page may load and run nothing."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from importlib.resources.abc import Traversable
from io import BytesIO
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: Traversable, **values: Any) -> str:
    """Fill a template that extends ``base.html``."""
    return "".join(render_in_parts(template, **values))


def render_in_parts(template: Traversable, **values: Any) -> Iterator[str]:
    """``render`` for a page that is too long to hold in memory."""
    environment = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.from_string(template.read_text(encoding="utf-8")).generate(**values)


def data_url(save_png: Callable[..., object]) -> str:
    """The PNG that ``save_png(file, format="png")`` writes, as a URL that holds it."""
    file = BytesIO()
    save_png(file, format="png")
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
