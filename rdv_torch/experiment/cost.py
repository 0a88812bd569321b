"""What a fitted system keeps of a writer, and how long it takes to enrol and to verify."""

import time
from dataclasses import replace
from statistics import median

from rdv_torch.data import Writer
from rdv_torch.systems import System

_QUESTIONS = 7


def measure(system: System, writer: Writer, references: int) -> dict[str, float]:
    """Enrolment starts from descriptors. A question starts from its file, with nothing cached."""
    chosen = writer.genuine[:references]
    system.enroll(chosen)
    # Outside a dataset they keep their descriptors, and no pair's score is remembered.
    chosen = tuple(replace(sample, in_dataset=False) for sample in chosen)
    start = time.perf_counter()
    template = system.enroll(chosen)
    enrolling, verifying = time.perf_counter() - start, []
    for sample in (writer.forged + writer.genuine[references:])[:_QUESTIONS]:
        start = time.perf_counter()
        system.score([template], [sample.unprepared()]).cpu()
        verifying.append(time.perf_counter() - start)
    times = {"enroll_ms": 1000 * enrolling, "verify_ms": 1000 * median(verifying)}
    return {**system.size(template)._asdict(), **times}
