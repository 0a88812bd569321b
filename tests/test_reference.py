"""The reference pages are current, and leave nothing out."""

import inspect
import pkgutil
import re
import shlex
from typing import get_args

import pytest
import yaml
from griffe import Docstring
from typer.main import get_command

import rdv_torch
from docs import generator
from rdv_torch.cli import app
from rdv_torch.reporting.causes import CAUSES
from rdv_torch.reporting.reasons import REASONS
from rdv_torch.service import schemas
from rdv_torch.verification.authority import MandateVerdict
from rdv_torch.verification.decision import Reason
from rdv_torch.verification.mandates import Mandate
from tests.support import signed

PACKAGE = generator.FOLDER.parents[1] / "rdv_torch"
SOURCE = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))

#: No input makes these raise an error of their own.
NEVER_FAIL = {"as_json", "close", "get_params", "on_device", "Registry", "vec"}


def listed_names():
    """The names in api.md, each followed by its members."""
    page = (generator.FOLDER / "api.md").read_text("utf-8")
    for name, options in re.findall(r"^::: (\S+)\n((?: .*\n)*)", page, re.MULTILINE):
        yield name
        members = yaml.safe_load(options)["options"]["members"] if options else []
        yield from (f"{name}.{member}" for member in members)


def lacking_parts(name):
    """What the docstring of a name should have, and has not."""
    found, owner = pkgutil.resolve_name(name), pkgutil.resolve_name(name.rpartition(".")[0])
    text = inspect.getdoc(found) or ""
    if get_args(found):  # a type's alias, whose docstring only the source has
        return []
    if not callable(found):
        return [] if text else ["a description"]
    sections = {
        each.kind.value: each.value for each in Docstring(text).parse("google", warnings=False)
    }
    # A user writes these, so the example is the class's, and the errors are the user's.
    is_interface = any(map(is_to_implement, (found, owner)))
    wanted = {"an example": ">>>" in (inspect.getdoc(owner) + text if is_interface else text)}
    if inspect.isclass(found) and ("parameters" not in sections or is_interface):
        # The library makes it, and a user reads it.
        is_plain = issubclass(found, Exception) or is_interface or not parameters_of(found)
        wanted["attributes"] = is_plain or "attributes" in sections
    else:
        described = {each.name.strip("*"): each for each in sections.get("parameters", [])}
        for parameter in parameters_of(found):
            entry = described.get(parameter.name)
            wanted[f"the argument {parameter.name}"] = entry
            if entry and is_array(parameter.annotation):
                wanted[f"the shape of {parameter.name}"] = has_shape(entry.description)
        may_not_fail = is_interface or name.rpartition(".")[2] in NEVER_FAIL
        is_plain = inspect.isclass(found) and (
            issubclass(found, Exception) or hasattr(found, "fit")
        )
        wanted["errors"] = "raises" in sections or may_not_fail or is_plain
    result = None if inspect.isclass(found) else inspect.signature(found).return_annotation
    if result is not None:
        given = sections.get("returns") or sections.get("yields")
        wanted["the result"] = given
        if given and is_array(result):
            wanted["the shape of the result"] = has_shape(" ".join(e.description for e in given))
    return [part for part, is_there in wanted.items() if not is_there]


def is_to_implement(found):
    return inspect.isabstract(found) or getattr(found, "_is_protocol", False)


def parameters_of(found):
    return [each for each in inspect.signature(found).parameters.values() if each.name != "self"]


def is_array(annotation):
    return getattr(annotation, "__name__", annotation) in ("Tensor", "ndarray")


def has_shape(description):
    return bool(re.search(r"``\(.*\)``|shape", description, re.DOTALL))


@pytest.mark.parametrize("page", generator.PAGES)
def test_a_generated_page_is_current(page):
    is_current = (generator.FOLDER / page).read_text("utf-8") == generator.render(page)
    assert is_current, "run python -m docs.generator"


def test_the_api_lists_all_that_the_package_exports():
    assert {f"rdv_torch.{name}" for name in rdv_torch.__all__} <= {*listed_names()}


def test_each_listed_name_has_its_arguments_shapes_errors_and_an_example():
    lacking = {name: parts for name in listed_names() if (parts := lacking_parts(name))}
    assert not lacking


def test_an_undocumented_name_is_noticed():
    assert lacking_parts("rdv_torch.learners.base.balanced") == [
        "an example",
        "the argument y",
        "errors",
        "the result",
    ]


def test_each_command_explains_its_options_and_has_an_example_that_parses():
    for command in generator.commands.facts()["commands"]:
        assert all(parameter.meaning for parameter in command.parameters), command.name
        parser = get_command(app)
        for word in command.name.split()[1:]:
            parser = parser.commands[word]
        examples = re.findall(rf"^    {command.name} (.*)", command.help, re.MULTILINE)
        assert examples, command.name
        for example in examples:
            parser.make_context(command.name, shlex.split(example))


def test_every_reason_and_every_code_in_the_source_is_explained():
    assert {*REASONS} == {*get_args(Reason), "no_signature"}
    codes = re.findall(r'(?:\.coded\(|Refusal\(\s*|\bcode = )"(\w+)"', SOURCE)
    assert {*CAUSES} == {*codes, "ambiguous_account"}  # A manifest puts that one together.


def test_every_variable_in_the_source_is_explained():
    page = (generator.FOLDER / "settings.md").read_text("utf-8")
    assert {*re.findall(r'"(RDV_\w+)"', SOURCE)} == {*re.findall(r"^\| `(RDV_\w+)`", page, re.M)}


def test_a_verdict_has_no_key_that_the_reference_lacks(verifier, alice):
    mandate = Mandate.from_json({"groups": {"A": ["alice"]}, "rules": [{"needs": {"A": 1}}]})
    joint = verifier.verify_all(signed(6), {"alice": alice})
    described = schemas.Verdict(**MandateVerdict("1", None, mandate, joint).as_json())
    assert not described.model_extra
    assert not described.signatures[0].model_extra
