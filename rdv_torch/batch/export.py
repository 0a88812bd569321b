"""The record as a CSV."""

import json
from collections.abc import Iterator
from itertools import chain

from rdv_torch.batch.spreadsheet import csv_lines
from rdv_torch.gallery.record import Entry, Record, Search

#: These details have columns of their own as well, so that a spreadsheet can filter by them.
_SHOWN = ("decision", "account", "amount", "file", "note")


def record_as_csv(record: Record, search: Search) -> Iterator[bytes]:
    """A header, and a line for each entry that is found, oldest first."""
    header = [*Entry._fields[:-1], *_SHOWN, "details"]
    rows = (
        [
            *entry[:-1],
            *map(entry.details.get, _SHOWN),
            json.dumps(entry.details, ensure_ascii=False),
        ]
        for entry in record.entries(search)
    )
    return csv_lines(chain([header], rows))
