"""The reference pages that are made from the code. ``python -m docs.generator`` rewrites them.

Each page is a template in ``templates/``, which a module here gives its facts.
"""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from docs.generator import commands, routes, settings
from rdv_torch.reporting.causes import CAUSES
from rdv_torch.reporting.reasons import REASONS

FOLDER = Path(__file__).parents[1] / "reference"

#: For each page, what gives the facts that its template shows.
PAGES = {
    "commands.md": commands.facts,
    "http.md": routes.facts,
    "reasons.md": lambda: {"reasons": REASONS, "causes": CAUSES},
    "settings.md": settings.facts,
}


def render(page: str) -> str:
    """The Markdown of one of the ``PAGES``."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    text = environment.get_template(f"{page}.jinja").render(PAGES[page]())
    notice = "<!-- python -m docs.generator writes this page. Edit its sources instead. -->"
    return f"{text.strip()}\n\n{notice}\n"
