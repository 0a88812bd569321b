"""``python -m benchmarks.vault [COLLECTION ...]``: who opens a vault, if they know its password.

The rates count each signature's wrong signs, which decide exactly whether a vault opens. A smaller
run through ``lock`` and ``unlock`` checks them, and takes the time.
"""

import math
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np

from benchmarks.signatures import ON_PAPER, dataset
from rdv_torch.data import Writer, Writers
from rdv_torch.data.dataset import writers_in
from rdv_torch.errors import NoSignatureError
from rdv_torch.imaging import Sample
from rdv_torch.protocol import Fixed
from rdv_torch.protocol.probes import UNALTERED
from rdv_torch.synthesis.alterations import altered
from rdv_torch.vault import StaysLockedError, VaultError, lock, unlock
from rdv_torch.vault.features import measure, plain_darkness
from rdv_torch.vault.fuzzy import GENUINE, POINTS
from rdv_torch.vault.locking import SIDES, TURNS
from rdv_torch.vault.selection import DEFAULT_FRR, Plan, plan

Array = np.ndarray

PROTOCOL = Fixed(references=10)
#: The trade is shown at these other values of ``frr``.
FRRS = (1.0, 2.0, 10.0, 20.0)
ALTERATIONS = ("dpi_150", "two_level", "pen_double", "turn_10", "turn_90", "caption", "stamp")
#: How many of a collection's last writers are also tried under alterations, and end to end.
_FEW = 10


class Outcome(NamedTuple):
    """One vault, and the errors of each signature that was tried on it."""

    writer: str
    plan: Plan
    genuine: Array
    forged: Array
    strangers: Array


@cache
def attempts(sample: Sample) -> Array:
    """What ``unlock`` tries, ``(attempts, FEATURES)``. ``lock`` reads the first."""
    plain = plain_darkness(sample.load())
    return np.concatenate([measure(sample.darkness(), TURNS), measure(plain, SIDES)])


def errors(made: Plan, samples: Sequence[Sample]) -> Array:
    return np.array([made.choice.errors(attempts(sample)).min() for sample in samples])


def planned(references: Sequence[Sample], frr: float = DEFAULT_FRR) -> Plan | None:
    with suppress(VaultError):
        return plan(np.stack([attempts(sample)[0] for sample in references]), frr)
    return None


def outcomes(
    writers: Writers, count: int, frr: float, draws: int, strangers: int
) -> list[Outcome | None]:
    """For each writer and draw of ``count`` references; None where they are refused."""
    found: list[Outcome | None] = []
    for writer in (each for each in writers if len(each.genuine) > count):
        random = PROTOCOL.random("vault", writer.name)
        others = [sample for other in writers if other is not writer for sample in other.genuine]
        for _ in range(draws):
            own = random.sample(writer.genuine, len(writer.genuine))
            sides = own[count:], writer.forged, random.sample(others, min(strangers, len(others)))
            made = planned(own[:count], frr)
            found.append(
                made and Outcome(writer.name, made, *(errors(made, side) for side in sides))
            )
    return found


def guessing_bits(forgiven: int) -> float:
    """−log₂ of the chance that signs chosen by a coin have no more errors than are forgiven."""
    return POINTS - math.log2(sum(math.comb(POINTS, k) for k in range(forgiven + 1)))


def summary(found: Sequence[Outcome | None]) -> str:
    made = [each for each in found if each]
    genuine, forged, strangers = (
        np.concatenate([getattr(each, side) <= each.plan.errors for each in made])
        for side in ("genuine", "forged", "strangers")
    )
    forgiven = round(np.median([each.plan.errors for each in made]))
    return (
        f"{len(made)} vaults; genuine fail "
        f"{100 - 100 * genuine.mean():.1f} (told {np.mean([each.plan.frr for each in made]):.1f}); "
        f"forgeries open {100 * forged.mean():.1f}; strangers {100 * strangers.mean():.3f} "
        f"({strangers.sum()} of {len(strangers)}); median key {GENUINE - forgiven} bytes, "
        f"{guessing_bits(forgiven):.0f} bits against guessing; {len(found) - len(made)} refused"
    )


def rates(name: str) -> None:
    writers, count = dataset(name).writers, PROTOCOL.references
    found = outcomes(writers, count, DEFAULT_FRR, PROTOCOL.draws, strangers=200)
    print(f"{name}: {summary(found)}")
    later = writers_in(dataset(name).listing, "second_half")
    print(f"{name}, second half: {summary([o for o in found if o and o.writer in later])}")
    print(f"{name}, 5 references: {summary(outcomes(writers, 5, DEFAULT_FRR, 2, 200))}")
    for frr in FRRS:
        print(f"{name}, frr {frr:g}: {summary(outcomes(writers, count, frr, 2, 200))}", flush=True)


def across_sheets() -> None:
    """References from one of an SSBI writer's sheets, and the other sheet's signatures."""
    failed = []
    for writer in dataset("ssbi").writers:
        sheets = [[s for s in writer.genuine if f"_G{number}_" in s.name] for number in (1, 2)]
        for own, other in (sheets, sheets[::-1]) if all(sheets) else ():
            if made := planned(own):
                failed += (errors(made, other) > made.errors).tolist()
    print(f"ssbi, from one sheet to another: genuine fail {100 * np.mean(failed):.1f}")


def last_writers(name: str) -> Writers:
    return PROTOCOL.usable(dataset(name)).writers[-_FEW:]


def split(writer: Writer) -> tuple[list[Sample], list[Sample]]:
    """References, and four more genuine signatures."""
    own = Random(writer.name).sample(writer.genuine, len(writer.genuine))
    return own[: PROTOCOL.references], own[PROTOCOL.references :][:4]


def altered_scans(name: str) -> None:
    """How many genuine signatures fail if only they are altered, and if nothing is cleaned."""
    failed: dict[str, list[bool]] = {case: [] for case in (UNALTERED, "uncleaned", *ALTERATIONS)}
    for references, fresh in map(split, last_writers(name)):
        if not (made := planned(references)):
            continue
        plain = np.stack([attempts(sample)[len(TURNS)] for sample in fresh])
        failed["uncleaned"] += (made.choice.errors(plain) > made.errors).tolist()
        failed[UNALTERED] += (errors(made, fresh) > made.errors).tolist()
        for case in ALTERATIONS:
            for sample in (altered(each, case) for each in fresh):
                try:
                    failed[case].append(errors(made, [sample])[0] > made.errors)
                except NoSignatureError:
                    failed[case].append(True)
    shares = (f"{case} {sum(flags)} of {len(flags)}" for case, flags in failed.items())
    print(f"{name}, genuine fail: {'; '.join(shares)}", flush=True)


def end_to_end(name: str) -> None:
    """Real vaults, for which the verifier also vets the references."""
    opened: dict[str, list[bool]] = {"genuine": [], "forged": []}
    seconds, refused = [], 0
    for writer in last_writers(name):
        references, fresh = split(writer)
        try:
            vault = lock(b"secret", [sample.load() for sample in references], "password").vault
        except VaultError:
            refused += 1
            continue
        for side, samples in ("genuine", fresh), ("forged", writer.forged[:2]):
            for pixels in (sample.load() for sample in samples):
                start, content = time.process_time(), None
                with suppress(StaysLockedError):
                    content = unlock(vault, pixels, "password")
                seconds.append(time.process_time() - start)
                opened[side].append(content == b"secret")
    shares = "; ".join(f"{side} open {sum(f)} of {len(f)}" for side, f in opened.items())
    times = f"{np.median(seconds):.2f} s of CPU time, at most {max(seconds):.2f}"
    print(f"{name}, end to end: {refused} refused; {shares}; {times}", flush=True)


def main(names: Sequence[str]) -> None:
    """All rates are in percent."""
    for name in names or ON_PAPER:
        for part in (rates, altered_scans, end_to_end):
            part(name)
        if name == "ssbi":
            across_sheets()
        attempts.cache_clear()


if __name__ == "__main__":
    main(sys.argv[1:])
