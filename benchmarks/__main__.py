"""``python -m benchmarks [PART ...]``: writes JSON, a table and a plot to ``benchmarks/out``."""

import json
import os
import platform
import sys
from dataclasses import asdict
from pathlib import Path

import torch

from benchmarks import (
    accelerator,
    cuda,
    earlier,
    geometry,
    geometry_library,
    inputs,
    learners,
    peak,
    pipeline,
    verifier,
)
from benchmarks.harness import Row
from rdv_torch.experiment import plots
from rdv_torch.experiment.results import versions

COMPARISONS = {
    "common_pole": [geometry.common_pole],
    "local_pole": [geometry.local_pole],
    "divergences": [geometry.divergences],
    "gradients": [geometry.gradients],
    "single_pair": [geometry.single_pair],
    "large_call": [geometry.large_call],
    "sizes": [geometry.sizes],
    "distances": [geometry_library.distances],
    "means": [geometry_library.means],
    "descriptors": [pipeline.descriptors],
    "svm": [learners.svm],
    "svm_path": [learners.svm_path],
    "stumps": [learners.stumps],
    "experiment": [pipeline.experiment],
    "documents": [earlier.documents],
    "enrolment": [earlier.enrolment],
    "identification": [earlier.identification],
    "evaluation": [earlier.evaluation],
    "cuda": [cuda.logarithms, cuda.demo, cuda.gpds],
    "cuda_verifier": [accelerator.documents],
}
PROFILES = {
    "peak": peak.shares,
    "throughput": geometry.throughput,
    "scaling": geometry.scaling,
    "first_call": geometry.first_call,
    "start_up": verifier.start_up,
    "worker": verifier.worker,
    "gallery": verifier.gallery,
    "copies": verifier.copies,
}
OUT = Path("benchmarks/out")
HEADER = "| Work | Ours (s) | Peer | Peer (s) | Ratio | Target | Difference |\n" + "|---" * 7 + "|"


def line(row: Row) -> str:
    bound = "≥ " if row.stopped else ""
    missed = ", missed" if row.target and row.ratio < row.target else ""
    cells = (
        row.work,
        f"{row.seconds:.3g}",
        row.peer,
        f"{bound}{row.peer_seconds:.3g}",
        f"{bound}{row.ratio:.3g}×",
        f"{row.target:g}×{missed}" if row.target else "",
        f"{row.difference:.1g}{'' if row.agrees else ', TOO LARGE'}"
        if row.allowed or row.difference
        else "",
    )
    return f"| {' | '.join(cells)} |"


def plot(curves: dict[str, dict[int, float]]) -> None:
    axes = plots.new_axes("pairs in the batch", "common-pole AIRM RDVs a second")
    for name, rates in curves.items():
        axes.loglog(
            list(rates),
            list(rates.values()),
            "-" if "rdv" in name else "--",
            marker=".",
            label=name,
        )
    plots.finished(axes).savefig(OUT / "throughput.png")


def main(parts: list[str]) -> None:
    known = [*COMPARISONS, *PROFILES]
    if unknown := set(parts) - set(known):
        sys.exit(f"unknown part {', '.join(unknown)}; choose from {', '.join(known)}")
    OUT.mkdir(parents=True, exist_ok=True)
    machine = {
        "platform": platform.platform(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
    }
    report = {"machine": machine, "real_data": inputs.REAL, "versions": versions()}
    rows: list[Row] = []
    print(HEADER)
    for part in parts or [part for part in known if not part.startswith("cuda")]:
        for comparison in COMPARISONS.get(part, []):
            for row in comparison():
                rows.append(row)
                print(line(row), flush=True)
        if part in PROFILES:
            report[part] = PROFILES[part]()
            print(part, report[part], flush=True)
        if part == "throughput":
            plot(report[part])
        report["rows"] = [asdict(row) | {"ratio": row.ratio} for row in rows]
        (OUT / "results.json").write_text(json.dumps(report, indent=1), encoding="utf-8")
        (OUT / "table.md").write_text("\n".join([HEADER, *map(line, rows), ""]), encoding="utf-8")
    if not all(row.agrees for row in rows):
        sys.exit("an answer differs from its peer's by more than is allowed")


if __name__ == "__main__":
    main(sys.argv[1:])
