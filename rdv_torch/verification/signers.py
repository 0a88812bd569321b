"""Who must have signed a document: certain writers, or enough of an account's signatories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from rdv_torch.amounts import amount_text, parse_amount
from rdv_torch.errors import InputError
from rdv_torch.names import account_name, writer_name
from rdv_torch.verification.authority import MandateVerdict, held_to
from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.mandates import Mandate
from rdv_torch.verification.verdict import JointVerdict
from rdv_torch.verification.verifier import Limits, Marks, Verifier


class Signers(NamedTuple):
    """Either ``writers``, who must all have signed, or an ``account``, whose mandate decides."""

    writers: tuple[str, ...] = ()
    account: str | None = None
    amount: Decimal | None = None

    @classmethod
    def of(
        cls,
        writers: Sequence[str] = (),
        account: str | None = None,
        amount: str | int | Decimal | None = None,
    ) -> "Signers":
        """From the values as a caller gives them."""
        if bool(writers) == bool(account):
            raise InputError("give either a writer or an account")
        text = amount_text(amount) if isinstance(amount, Decimal) else amount
        exact = None if text in (None, "") else parse_amount(str(text))
        if account:
            return cls(account=account_name(account), amount=exact)
        return cls(tuple(map(writer_name, writers)), amount=exact)


@dataclass(frozen=True)
class Requirement:
    """``Signers``, with their references and their mandate looked up."""

    parties: Mapping[str, Enrolment]
    signers: Signers = Signers()  # noqa: RUF009
    mandate: Mandate | None = None

    def judge(
        self, verifier: Verifier, marks: Marks, limits: Limits, stricter: Limits | None = None
    ) -> JointVerdict | MandateVerdict:
        """The verdict within ``limits``, and within ``stricter`` too."""
        joint = verifier.judge_parties(marks, self.parties, limits)
        if stricter is not None:
            parties = {name: held_to(own, stricter) for name, own in joint.parties.items()}
            joint = JointVerdict(parties)
        if self.mandate is None or self.signers.account is None:
            return joint
        return MandateVerdict(self.signers.account, self.signers.amount, self.mandate, joint)
