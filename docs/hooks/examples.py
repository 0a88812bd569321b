"""Show a docstring's closing doctest as its example, even if it has no heading."""

import re
from textwrap import indent

from griffe import Extension, Object

BARE_EXAMPLE = re.compile(r"^>>> .*", re.DOTALL | re.MULTILINE)


class HeadedExamples(Extension):
    def on_instance(self, *, obj: Object, **_: object) -> None:
        if obj.docstring:
            obj.docstring.value = BARE_EXAMPLE.sub(_headed, obj.docstring.value)


def _headed(example: re.Match[str]) -> str:
    return f"Examples:\n{indent(example[0], '    ')}"
