"""A small invented desk for ``rdv samples``, with one document of each kind that a day brings."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from rdv_torch.synthesis.documents import cheque, form
from rdv_torch.synthesis.handwriting import signature

_HANDS = {"ann": 1, "ben": 2, "cy": 4}
_MANDATES = {
    "0042": {
        "groups": {"A": ["ann", "ben"], "B": ["cy"]},
        "rules": [
            {"up_to": 10000, "needs": {"A": 1}},
            {"needs": {"A": 2}},
            {"needs": {"A": 1, "B": 1}},
        ],
    },
    "0077": {
        "groups": {"owner": ["cy"]},
        "rules": [{"needs": {"owner": 1}}],
        "second_person": True,
    },
}


def write_desk(folder: Path) -> None:
    """Specimens and their manifest, mandates, and a day's post with its manifest."""
    ann, ben, cy = _HANDS.values()
    genuine = {
        (hand, k): signature(0, hand, k, False) for hand in _HANDS.values() for k in range(1, 10)
    }
    pasted = Image.fromarray(genuine[ben, 8]).resize((396, 198), Image.Resampling.BICUBIC)
    post = [
        ("0042", "500.00", cheque(genuine[ann, 8])),
        ("0042", "25000.00", form(genuine[ann, 7], genuine[cy, 6], stamp=False)),
        ("0042", "12000.00", form(genuine[ben, 6], stamp=False)),
        ("0042", "500.00", cheque(signature(0, ann, 2, True))),
        ("0042", "500.00", cheque(genuine[ben, 8])),
        ("0042", "900.00", form(np.array(pasted), stamp=False)),
        ("0077", "500.00", cheque(None)),
    ]
    for name, hand in _HANDS.items():
        (folder / "specimens" / name).mkdir(parents=True)
        for index in range(1, 6):
            Image.fromarray(genuine[hand, index]).save(folder / "specimens" / name / f"{index}.png")
    (folder / "post").mkdir()
    day = ["id,file,account,amount"]
    for number, (account, amount, page) in enumerate(post, 1001):
        page.save(folder / "post" / f"{number}.jpg", quality=90)
        day.append(f"{number},post/{number}.jpg,{account},{amount}")
    people = ["writer,file", *(f"{name},specimens/{name}" for name in _HANDS)]
    for file, lines in (("people.csv", people), ("day.csv", day)):
        (folder / file).write_text("\n".join([*lines, ""]))
    (folder / "mandates.json").write_text(json.dumps(_MANDATES, indent=1) + "\n")
