"""A verdict's reasons in a clerk's words. The page, the report and a batch's index share them."""

from typing import NamedTuple


class Plain(NamedTuple):
    """A reason in a few words, and what a person should do about it."""

    label: str
    advice: str


DECISIONS = {
    "accept": "Accepted",
    "review": "Needs review",
    "reject": "Rejected",
    "unjudged": "Not judged",
}

REASONS = {
    "inconclusive": Plain(
        "Not enough to decide",
        "The score is too low to accept and too high to reject. Compare the signature yourself.",
    ),
    "unlike": Plain(
        "Unlike the references",
        "It is in this writer's name, but looks like an imitation. Ask the writer.",
    ),
    "other_hand": Plain(
        "Not signed by this writer",
        "No signature on the document is in this writer's name. Ask for one.",
    ),
    "mandate_unmet": Plain(
        "Mandate not met",
        "The signatures that can count are not enough for this account and amount.",
    ),
    "no_signature": Plain(
        "No signature found",
        "Look at the page. If it is signed, draw a box around the signature.",
    ),
    "reused": Plain(
        "Also on another document",
        "Nobody signs twice in exactly the same way. It was pasted, or sent twice.",
    ),
    "copy": Plain(
        "Copy of a reference",
        "It is a stored signature, pasted or scanned again. Ask the writer.",
    ),
    "possible_copy": Plain(
        "May be a copy of a reference",
        "It matches a stored signature unusually closely. Look at the original document.",
    ),
    "another_attempt": Plain(
        "A second signature is doubtful",
        "One signature passes, but another in the same name does not. Look at each.",
    ),
    "missed_signature": Plain(
        "A mark may be the signature",
        "The verifier is not sure that this mark is a signature. Compare it yourself.",
    ),
    "cluttered": Plain(
        "Partly covered",
        "Print, a stamp or other writing is in the way. Compare the signature yourself.",
    ),
    "low_resolution": Plain("Scanned too coarsely", "Ask for a finer scan."),
    "blurred": Plain("Blurred", "Ask for a sharper picture."),
    "cut_off": Plain("Cut off", "Ask for a picture of the whole signature."),
    "tilted": Plain("Seen from a slant", "Ask for a picture from straight above."),
    "too_simple": Plain(
        "Too simple",
        "Anyone can repeat a cross, a line or plain initials. Ask for a full signature.",
    ),
    "unfamiliar_ink": Plain(
        "Unfamiliar pen or scanner",
        "This model was not calibrated on such ink. Compare the signature yourself.",
    ),
    "references_disagree": Plain(
        "References are of different hands",
        "Have a supervisor check whose the references are.",
    ),
    "loose_references": Plain(
        "References vary too much",
        "A stranger's signature could fit them as well. Compare the signature yourself.",
    ),
    "like_left_out": Plain(
        "Like a reference that was left out",
        "The writer may sign in two ways. Check whose that reference is.",
    ),
}
