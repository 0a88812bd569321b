"""``python -m docs.generator``: rewrite the generated reference pages."""

from docs.generator import FOLDER, PAGES, render

for page in PAGES:
    (FOLDER / page).write_text(render(page), encoding="utf-8", newline="\n")
