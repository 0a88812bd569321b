"""``python -m benchmarks.calibrate``: refit the built-in model's constants, and judge them.

They are fitted on the first half of each benchmark's writers. Each table row is then a whole
benchmark under constants that were fitted on the other two alone.
"""

import json
import re
from pathlib import Path

from rdv_torch import verification
from rdv_torch.data import load_dataset
from rdv_torch.experiment.config import build, compose_config, find_source
from rdv_torch.verification.fitting import evaluate, fit_model

SETS = ("cedar", "bengali", "hindi")


def main() -> None:
    system = build(compose_config("system=shape", "device=cpu")["system"], without="name")
    halves = {name: load_dataset(find_source(name), "first_half", cleaned=True) for name in SETS}
    text = json.dumps(fit_model("shape", system, list(halves.values())).document(), indent=1)
    one_list_a_line = re.sub(
        r"\[[^\[\]{}]*\]", lambda found: json.dumps(json.loads(found[0])), text
    )
    Path(verification.__file__).with_name("shape.json").write_text(one_list_a_line + "\n")

    print("| Left out | References | far | frr | Cllr |\n|---|---|---|---|---|")
    for name in SETS:
        model = fit_model("shape", system, [halves[other] for other in SETS if other != name])
        data = load_dataset(find_source(name), cleaned=True)
        for references in (1, 5, 10):
            rates = evaluate(model, data, references)["metrics"]
            row = "{far:.1f} | {frr:.1f} | {cllr:.2f}".format(**rates)
            print(f"| {name} | {references} | {row} |", flush=True)


if __name__ == "__main__":
    main()
