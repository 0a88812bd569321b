"""Whether a document's signatures meet an account's mandate. Nothing is measured here."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from rdv_torch.amounts import amount_text
from rdv_torch.finder.signature import Signature
from rdv_torch.verification.calibration import Thresholds
from rdv_torch.verification.decision import Decision, Reason, Ruling, decide, decide_document
from rdv_torch.verification.mandates import Mandate, Rule
from rdv_torch.verification.quorum import shortfall
from rdv_torch.verification.verdict import Answer, JointVerdict, Verdict
from rdv_torch.verification.verifier import Limits

_BEST_FIRST = ("accept", "review", "reject")


def held_to(verdict: Verdict, limits: Limits) -> Verdict:
    """The verdict under ``limits`` as well as its own, so it can only move towards review.

    The default thresholds ask for more than their limits do. A lower limit alone could therefore
    accept what the default does not.
    """

    def decided_again(ruling: Ruling) -> Ruling:
        own, count = ruling.thresholds, len(ruling.comparison.form.signatures)
        asked = verdict.model.calibration.thresholds(count, *limits)
        accept = own.accept if limits.far is None else max(own.accept, asked.accept)
        reject = own.reject if limits.frr is None else min(own.reject, asked.reject)
        return decide(ruling.comparison, Thresholds(accept, reject))

    if limits == Limits():
        return verdict
    rulings = tuple(map(decided_again, verdict.signatures))
    passed_over = [verdict.ruling] if verdict.ruling.comparison.signature.passed_over else []
    ruling = decide_document([*rulings, *map(decided_again, passed_over)])
    return replace(verdict, ruling=ruling, signatures=rulings)


class Standing(NamedTuple):
    """How a document stands under one ``rule``, with each party's verdict at that rule's far.

    ``missing`` is how many accepted signatures each group still lacks.
    """

    decision: Decision
    rule: Rule | None
    parties: Mapping[str, Verdict]
    missing: dict[str, int]

    @classmethod
    def under(cls, rule: Rule, mandate: Mandate, parties: Mapping[str, Verdict]) -> "Standing":
        parties = {name: held_to(own, Limits(rule.far)) for name, own in parties.items()}
        possible = {name: _possible_signatures(own) for name, own in parties.items()}
        accepted = {name: possible[name] for name, own in parties.items() if own.accepted}
        missing = shortfall(rule.needs, mandate.groups, accepted)
        if not missing:
            return cls("accept", rule, parties, missing)
        is_hopeless = shortfall(rule.needs, mandate.groups, possible)
        return cls("reject" if is_hopeless else "review", rule, parties, missing)


@dataclass(frozen=True, eq=False)
class MandateVerdict:
    """Whether a document is properly signed for an account. As a truth value it is ``accepted``.

    ``Registry.verify_account`` makes it.

    Attributes:
        account: The account's name.
        amount: What the document is for, if the rules depend on it.
        mandate: The account's rules.
        joint: The verdict on every signatory, whether or not they had to sign.

    Examples:
        >>> verdict = registry.verify_account("genuine.png", "0042", amount=5000)
        >>> verdict.reasons, verdict.signed, verdict.missing
        (('mandate_unmet',), ['alice'], [{'A': 1}])
    """

    account: str
    amount: Decimal | None
    mandate: Mandate
    joint: JointVerdict

    @cached_property
    def standings(self) -> list[Standing]:
        """Under each rule that covers the amount, the closest to being met first."""
        rules = self.mandate.rules_for(self.amount)
        found = [Standing.under(rule, self.mandate, self.joint.parties) for rule in rules]
        found.sort(key=lambda own: (_BEST_FIRST.index(own.decision), _places_to_fill(own)))
        return found or [Standing("reject", None, self.joint.parties, {})]

    @property
    def parties(self) -> Mapping[str, Verdict]:
        """Each signatory's own verdict, under the rule that was met or came closest."""
        return self.standings[0].parties

    @property
    def decision(self) -> Decision:
        """``accept`` if a rule is met, ``review`` if that rests on a doubt, and else ``reject``."""
        return self.standings[0].decision

    @property
    def accepted(self) -> bool:
        """Whether the decision is ``accept``."""
        return self.decision == "accept"

    @property
    def signed(self) -> list[str]:
        """The signatories whose signature was accepted."""
        return [name for name, own in self.parties.items() if own.accepted]

    @property
    def doubtful(self) -> list[str]:
        """The signatories whose signature needs review."""
        return [name for name, own in self.parties.items() if own.decision == "review"]

    @property
    def rejected(self) -> list[str]:
        """Those in whose name a signature was rejected, unlike those who simply did not sign."""
        rejected = {name: own for name, own in self.parties.items() if own.decision == "reject"}
        return [name for name, own in rejected.items() if own.ruling.is_attempt]

    @property
    def writer(self) -> str:
        """The signatory whose signature the verdict points at: the one that a person should see."""
        troubled = self.doubtful if self.decision == "review" else self.rejected + self.doubtful
        if self.accepted:
            return min(self.signed, key=lambda name: self.parties[name].score)
        candidates = troubled or self.signed or list(self.parties)
        return max(candidates, key=lambda name: self.parties[name].score)

    @property
    def reasons(self) -> tuple[Reason, ...]:
        """The doubts about the ``doubtful`` signatures, or ``mandate_unmet`` for a rejection."""
        if self.decision != "review":
            return () if self.accepted else ("mandate_unmet",)
        return tuple(dict.fromkeys(chain(*(self.parties[name].reasons for name in self.doubtful))))

    @property
    def missing(self) -> list[dict[str, int]]:
        """How many signatures the rules still lack, by group. Any one way would be enough."""
        ways: list[dict[str, int]] = []
        for own in [] if self.accepted else sorted(self.standings, key=_places_to_fill):
            asks_for_more = any(Counter(way) <= Counter(own.missing) for way in ways)
            if own.rule and not asks_for_more:
                ways.append(own.missing)
        return ways

    @property
    def explanation(self) -> list[str]:
        """The verdict in sentences."""
        asked = f"The mandate of account {self.account}"
        if self.amount is not None:
            asked += f", for {amount_text(self.amount)},"
        result = {
            "accept": "is met",
            "review": "is met only if a doubtful signature is genuine",
            "reject": "is not met" if self.standings[0].rule else "has no rule",
        }
        people = {"Signed": self.signed, "Doubtful": self.doubtful, "Rejected": self.rejected}
        lines = [f"{asked} {result[self.decision]}."]
        lines += [f"{word}: {', '.join(names)}." for word, names in people.items() if names]
        return lines + ([f"Missing: {missing_in_words(self.missing)}."] if self.missing else [])

    def as_json(self) -> Answer:
        """The verdict as the command line and the service give it.

        Returns:
            The keys of ``writer``'s verdict, with the document's own decision and the mandate's
            keys.

        Examples:
            >>> answer = registry.verify_account("genuine.png", "0042", amount=500).as_json()
            >>> answer["decision"], answer["rule"]
            ('accept', {'up_to': 1000, 'needs': {'A': 1}})
        """
        parties = {name: {"writer": name, **own.as_json()} for name, own in self.parties.items()}
        rule = self.standings[0].rule
        return parties[self.writer] | {
            "decision": self.decision,
            "accepted": self.accepted,
            "reasons": list(self.reasons),
            "explanation": self.explanation,
            "account": self.account,
            "amount": None if self.amount is None else amount_text(self.amount),
            "mandate": self.mandate.as_json(),
            "rule": rule and rule.as_json(),
            "signed": self.signed,
            "doubtful": self.doubtful,
            "rejected": self.rejected,
            "missing": self.missing,
            "parties": list(parties.values()),
        }

    def __bool__(self) -> bool:
        return self.accepted


def signers_of(verdict: JointVerdict | MandateVerdict) -> JointVerdict:
    """The verdicts that bear on the decision, without those on signatories who did not sign."""
    if isinstance(verdict, JointVerdict):
        return verdict
    names = [*verdict.signed, *verdict.doubtful, *verdict.rejected] or [verdict.writer]
    return JointVerdict({name: verdict.parties[name] for name in names})


def missing_in_words(missing: list[dict[str, int]]) -> str:
    """As a clerk would say it.

    >>> missing_in_words([{"A": 1}, {"A": 1, "B": 2}])
    '1 of A, or 1 of A and 2 of B'
    """
    ways = (" and ".join(f"{count} of {group}" for group, count in way.items()) for way in missing)
    return ", or ".join(ways)


def _places_to_fill(standing: Standing) -> int:
    return sum(standing.missing.values())


def _possible_signatures(verdict: Verdict) -> list[Signature]:
    """The one that was accepted, or all that may be this writer's."""
    if verdict.decision == "reject":
        return []
    doubted = [] if verdict.accepted else [r for r in verdict.signatures if r.decision != "reject"]
    return [ruling.comparison.signature for ruling in (verdict.ruling, *doubted)]
