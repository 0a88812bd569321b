"""Set the manual's formulas as MathML while it is built, so that reading it needs no script."""

import html
import re

from latex2mathml.converter import convert

# How pymdownx.arithmatex marks a formula: in a div if it stands alone, and otherwise in a span.
FORMULA = re.compile(r'<(div|span) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def _as_mathml(formula: re.Match[str]) -> str:
    tag, latex = formula.groups()
    mathml = convert(html.unescape(latex), display="block" if tag == "div" else "inline")
    return f'<{tag} class="arithmatex">{mathml}</{tag}>'


def on_page_content(content: str, **_: object) -> str:
    return FORMULA.sub(_as_mathml, content)
