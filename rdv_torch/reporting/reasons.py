"""A verdict's reasons in words. The page, the report, a batch's index and the manual share them."""

from typing import NamedTuple


class Plain(NamedTuple):
    """A reason's ``label`` and ``advice`` for a clerk, and its ``decision`` and ``meaning``."""

    label: str
    advice: str
    decision: str
    meaning: str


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
        "review",
        "The score lies between the two thresholds.",
    ),
    "unlike": Plain(
        "Unlike the references",
        "It is in this writer's name, but looks like an imitation. Ask the writer.",
        "reject",
        "The signature is in the writer's name, and its score is at or below the lower threshold.",
    ),
    "other_hand": Plain(
        "Not signed by this writer",
        "No signature on the document is in this writer's name. Ask for one.",
        "reject",
        "The score is at or below the lower threshold, and the signature is no attempt at the "
        "writer's. On a document, none of the signatures is.",
    ),
    "mandate_unmet": Plain(
        "Mandate not met",
        "The signatures that can count are not enough for this account and amount.",
        "reject",
        "No rule of the mandate is met for this amount, even if every doubtful signature is "
        "genuine.",
    ),
    "no_signature": Plain(
        "No signature found",
        "Look at the page. If it is signed, draw a box around the signature.",
        "unjudged",
        "The file was read, and the finder found no signature on it.",
    ),
    "reused": Plain(
        "Also on another document",
        "Nobody signs twice in exactly the same way. It was pasted, or sent twice.",
        "review",
        "The same signature is on another document of the batch, or on an earlier case. A document "
        "that is rejected anyway stays rejected.",
    ),
    "copy": Plain(
        "Copy of a reference",
        "It is a stored signature, pasted or scanned again. Ask the writer.",
        "reject",
        "The signature is a certain copy of a reference, however high it scores.",
    ),
    "possible_copy": Plain(
        "May be a copy of a reference",
        "It matches a stored signature unusually closely. Look at the original document.",
        "review",
        "The signature may be a warped or worn copy of a reference.",
    ),
    "another_attempt": Plain(
        "A second signature is doubtful",
        "One signature passes, but another in the same name does not. Look at each.",
        "review",
        "One signature would be accepted, but another in this writer's name speaks against it, or "
        "may be a copy.",
    ),
    "missed_signature": Plain(
        "A mark may be the signature",
        "The verifier is not sure that this mark is a signature. Compare it yourself.",
        "review",
        "The signatures would be rejected, but a mark that the finder passed over may be the "
        "writer's. The verdict points at that mark.",
    ),
    "cluttered": Plain(
        "Partly covered",
        "Print, a stamp or other writing is in the way. Compare the signature yourself.",
        "review",
        "Print, a stamp or solid black hides ink that could not be lifted off, ink that was erased "
        "as print may be a stroke, or other handwriting lies in the box or right beside it.",
    ),
    "low_resolution": Plain(
        "Scanned too coarsely",
        "Ask for a finer scan.",
        "review",
        "The signature is shorter than 100 pixels.",
    ),
    "blurred": Plain(
        "Blurred",
        "Ask for a sharper picture.",
        "review",
        "The signature's edges fade over more than a 50th of its length and more than 3 pixels.",
    ),
    "cut_off": Plain(
        "Cut off",
        "Ask for a picture of the whole signature.",
        "review",
        "A stroke runs over the edge of the crop or the image, or the signature matches a part of "
        "a reference much better than all of it.",
    ),
    "tilted": Plain(
        "Seen from a slant",
        "Ask for a picture from straight above.",
        "review",
        "The signature matches a reference much better once that is foreshortened by a sixth or "
        "more.",
    ),
    "too_simple": Plain(
        "Too simple",
        "Anyone can repeat a cross, a line or plain initials. Ask for a full signature.",
        "review",
        "The signature, or half of the references, is a cross, a line or plain initials.",
    ),
    "unfamiliar_ink": Plain(
        "Unfamiliar pen or scanner",
        "This model was not calibrated on such ink. Compare the signature yourself.",
        "review",
        "A model of your own reads the ink, and the tone, sharpness, size or paper lies outside "
        "the range of its collections.",
    ),
    "references_disagree": Plain(
        "References are of different hands",
        "Have a supervisor check whose the references are.",
        "review",
        "The references are of two hands, or most have nothing in common.",
    ),
    "loose_references": Plain(
        "References vary too much",
        "A stranger's signature could fit them as well. Compare the signature yourself.",
        "review",
        "The score is high only because the references vary so much. The signature is no more like "
        "any of them than a stranger's.",
    ),
    "like_left_out": Plain(
        "Like a reference that was left out",
        "The writer may sign in two ways. Check whose that reference is.",
        "review",
        "The signature is unlike the references in use, but like one that was left out, which may "
        "be a second form of the writer's.",
    ),
}
