"""Whether some signatures fill a rule's places, when each person and each signature counts once."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

_START, _END = "start", "end"


def shortfall(
    needs: Mapping[str, int],
    groups: Mapping[str, Collection[str]],
    signatures: Mapping[str, Collection[Hashable]],
) -> dict[str, int]:
    """How many people each group still lacks, under the best assignment. It is empty if none does.

    A person may be in several groups, and a doubtful signature may be any of several people's. So
    this is a maximum flow, from each signature through one person to one place in a group.

    Args:
        needs: How many people of each group must sign.
        groups: The people in each group.
        signatures: For each person, the signatures that may be theirs.

    >>> shortfall({"A": 2}, {"A": ["ann", "ben"]}, {"ann": ["blot"], "ben": ["blot"]})
    {'A': 1}
    >>> shortfall({"A": 1, "B": 1}, {"A": ["ann", "ben"], "B": ["ann"]}, {"ann": [1], "ben": [2]})
    {}
    """
    edges: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    for person, own in signatures.items():
        for signature in own:
            if ("signature", signature) not in edges:
                edges[_START].append(("signature", signature))
            edges["signature", signature].append(("person", person))
        edges["person", person] = [("signer", person)]  # one edge, so that the person counts once
        edges["signer", person] = [("group", group) for group in needs if person in groups[group]]
    for group, count in needs.items():
        edges["group", group] = [_END] * count
    while _reverse_a_path(edges, _START, {_START}):
        pass
    return {group: left for group in needs if (left := edges["group", group].count(_END))}


def _reverse_a_path(edges: Mapping[Hashable, list[Hashable]], node: Hashable, seen: set) -> bool:
    """Find a way from ``node`` to the end and turn its edges round, so a later way may undo it."""
    if node == _END:
        return True
    for following in edges[node]:
        if following not in seen:
            seen.add(following)
            if _reverse_a_path(edges, following, seen):
                edges[node].remove(following)
                edges[following].append(node)
                return True
    return False
