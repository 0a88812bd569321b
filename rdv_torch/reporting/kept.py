"""Kept cases as the terminal shows them."""

from pathlib import Path

from rdv_torch.gallery import Gallery
from rdv_torch.storage import replacing_privately
from rdv_torch.verification.verdict import Answer


def summary(case: Answer) -> str:
    """One line: the id, the file, who must have signed, and where the case stands."""
    signers = f"account {case['account']}" if case["account"] else ", ".join(case["writers"])
    asked = f"{signers}, for {case['amount']}" if case["amount"] else signers
    if case["outcome"]:
        agreed = [
            each["person"] for each in case["decisions"] if each["decision"] == case["outcome"]
        ]
        standing = f"{case['outcome']}ed by {' and '.join(agreed) or 'the verifier'}"
    elif case["decisions"]:
        standing = f"accepted by {case['decisions'][0]['person']}, and open for a second person"
    else:
        standing = f"{case['decision']} ({', '.join(case['reasons'])})"
    return f"{case['id']}  {case['file']}  {asked}: {standing}"


def whole(case: Answer) -> list[str]:
    lines = [f"Sent by {case['sender']} at {case['time']}.", *case.get("explanation", [])]
    lines += [case["error"]] if "error" in case else []
    lines += [
        f"{each['person']} chose to {each['decision']} it at {each['time']}: {each['note']}"
        for each in case["decisions"]
    ]
    return [summary(case), *(f"  {line}" for line in lines)]


def save_pictures(gallery: Gallery, case: Answer, folder: Path) -> list[str]:
    """Save a case's pictures under names that no other case of the gallery has, and list them."""
    lines = []
    for listed in case["pictures"]:
        number, kind, writer = listed["number"], listed["kind"], listed["writer"]
        ending = "jpg" if kind == "page" else "png"
        path = folder / f"case{case['number']}_{number}_{kind}.{ending}"
        with replacing_privately(path) as draft:
            draft.write_bytes(gallery.cases.picture(case["id"], number).row.content)
        lines.append(f"  {path}" + (f": {writer}" if writer else ""))
    return lines or ["  Its pictures were erased or purged."]
