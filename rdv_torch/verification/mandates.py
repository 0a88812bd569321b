"""An account's signing rules, and reading them from JSON. docs/guides/desk.md gives the form."""

import json
from collections import Counter
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from hashlib import sha256
from typing import Any

from rdv_torch.amounts import amount_text, parse_amount
from rdv_torch.errors import InputError
from rdv_torch.names import account_name, checked_name, writer_name
from rdv_torch.verification.quorum import shortfall


@dataclass(frozen=True)
class Rule:
    """How many people of each group must sign, ``up_to`` which amount, and at what ``far``."""

    needs: Mapping[str, int]
    up_to: Decimal | None = None
    far: float | None = None

    def as_json(self) -> dict[str, Any]:
        document: dict[str, Any] = {}
        if self.up_to is not None:
            is_whole = self.up_to == int(self.up_to)
            document["up_to"] = int(self.up_to) if is_whole else amount_text(self.up_to)
        document["needs"] = dict(self.needs)
        return document if self.far is None else document | {"far": self.far}


@dataclass(frozen=True)
class Mandate:
    """An account's signing rules. ``from_json`` makes one, and checks it.

    Attributes:
        groups: The signatories of each group.
        rules: Any one that covers the amount is enough. Each has ``needs``, ``up_to`` and ``far``.
        second_person: Whether two people must agree to accept a case that the verifier did not.

    Examples:
        >>> mandate = Mandate.from_json({
        ...     "groups": {"A": ["ann", "ben"]},
        ...     "rules": [{"up_to": 10000, "needs": {"A": 1}}, {"needs": {"A": 2}}],
        ... })
        >>> [rule.needs for rule in mandate.rules_for(Decimal("10000.01"))]
        [{'A': 2}]
    """

    groups: Mapping[str, tuple[str, ...]]
    rules: tuple[Rule, ...]
    second_person: bool = False

    @property
    def signatories(self) -> list[str]:
        return list(dict.fromkeys(name for group in self.groups.values() for name in group))

    @property
    def version(self) -> str:
        """A short hash that changes whenever the mandate does."""
        return sha256(json.dumps(self.as_json(), sort_keys=True).encode()).hexdigest()[:16]

    def rules_for(self, amount: Decimal | None) -> list[Rule]:
        """Those that cover the amount, which may be missing only if no rule has a limit."""
        if amount is not None:
            return [rule for rule in self.rules if rule.up_to is None or amount <= rule.up_to]
        if any(rule.up_to is not None for rule in self.rules):
            missing = "the amount is missing, and this account's rules depend on it"
            raise InputError(missing).coded("bad_amount")
        return list(self.rules)

    def among(self, enrolled: Container[str]) -> "Mandate":
        """Without the signatories who are no longer ``enrolled``."""
        groups = {k: tuple(n for n in names if n in enrolled) for k, names in self.groups.items()}
        return replace(self, groups=groups)

    def as_json(self) -> dict[str, Any]:
        groups = {group: list(names) for group, names in self.groups.items()}
        document = {"groups": groups, "rules": [rule.as_json() for rule in self.rules]}
        return document | ({"second_person": True} if self.second_person else {})

    @classmethod
    def from_json(cls, document: object) -> "Mandate":
        """Read a mandate. An unknown key is refused, because a misspelled limit would be no limit.

        Args:
            document: A dictionary with ``groups``, ``rules`` and perhaps ``second_person``.

        Returns:
            The mandate.

        Raises:
            InputError: A key is unknown or missing, a value is unfit, or nobody could meet a rule.

        Examples:
            >>> document = {"groups": {"A": ["ann"]}, "rules": [{"needs": {"A": 1}}]}
            >>> Mandate.from_json(document).signatories
            ['ann']
        """
        fields = _fields("a mandate", document, ("groups", "rules"), ("second_person",))
        groups = {
            group: _signatories(group, names)
            for group, names in _filled("groups", fields["groups"], dict).items()
        }
        listed = _filled("rules", fields["rules"], list)
        rules = tuple(_rule(f"rule {k}", each, groups) for k, each in enumerate(listed, 1))
        if not isinstance(second_person := fields.get("second_person", False), bool):
            raise InputError("second_person must be true or false")
        return cls(groups, rules, second_person)


def read_mandates(content: bytes, account: str | None = None) -> dict[str, Mandate]:
    """From JSON that is the mandate of ``account``, or else an object of mandates by account."""
    try:
        document = json.loads(content, parse_float=Decimal, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"the mandate is not JSON in Unicode ({error})") from None
    except InputError:
        raise
    except (ValueError, ArithmeticError):
        raise InputError("the mandate holds a number that is too long to read") from None
    if account is not None:
        return {account_name(account): Mandate.from_json(document)}
    if "rules" in _filled("the mandates", document, dict):
        raise InputError("this is one mandate, so name its account too")
    mandates = []
    for name, own in document.items():
        try:
            mandates.append((account_name(name), Mandate.from_json(own)))
        except InputError as error:
            raise InputError(f"account {name}: {error}") from None
    return _without_repeats(mandates)


def _rule(what: str, document: object, groups: Mapping[str, tuple[str, ...]]) -> Rule:
    fields = _fields(what, document, ("needs",), ("up_to", "far"))
    needs = _filled(f"the needs of {what}", fields["needs"], dict)
    for group, count in needs.items():
        if group not in groups:
            raise InputError(f"{what} needs the group '{group}', which is not among the groups")
        if type(count) is not int or not 0 < count <= len(groups[group]):
            allowed = f"a plain whole number from 1 to {len(groups[group])}"
            raise InputError(f"{what} needs {count} of '{group}'; write {allowed}, without quotes")
    if shortfall(needs, groups, {name: [name] for group in groups.values() for name in group}):
        raise InputError(f"{what} can never be met, because a person in two groups counts once")
    far = fields.get("far")
    if far is not None and not (_is_number(far) and 0 < far < 100):
        raise InputError(f"the far of {what} is a percentage between 0 and 100, not {far!r}")
    up_to = _limit(what, fields["up_to"]) if "up_to" in fields else None
    return Rule(needs, up_to, None if far is None else float(far))


def _limit(what: str, value: object) -> Decimal:
    try:
        return parse_amount(amount_text(Decimal(str(value))) if _is_number(value) else str(value))
    except InputError as error:
        raise InputError(f"the up_to of {what}: {error}") from None


def _signatories(group: str, names: object) -> tuple[str, ...]:
    checked_name("a group's name", group)
    listed = _filled(f"the group '{group}'", names, list)
    if not all(isinstance(name, str) for name in listed):
        raise InputError(f"the names in the group '{group}' must each stand in quotes")
    return tuple(_without_repeats([(writer_name(name), None) for name in listed]))


def _fields(
    what: str, document: object, required: Collection[str], optional: Collection[str]
) -> dict[str, Any]:
    fields, known = _filled(what, document, dict), [*required, *optional]
    if unknown := [key for key in fields if key not in known]:
        raise InputError(f"{what} has no key '{unknown[0]}'; it takes {', '.join(known)}")
    if missing := [key for key in required if key not in fields]:
        raise InputError(f"{what} lacks its '{missing[0]}'")
    return fields


def _filled(what: str, value: object, kind: type) -> Any:
    if not isinstance(value, kind) or not value:
        raise InputError(
            f"{what} must be {'a list' if kind is list else 'an object'}, and not empty"
        )
    return value


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A dictionary would keep the last of two entries in silence."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"'{key}' is given twice")
    return dict(pairs)
