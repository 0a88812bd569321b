"""The day that docs/start/desk.md walks through, with the commands that it prints."""

import re
import shlex
from pathlib import Path

from rdv_torch.synthesis.desk import write_desk
from tests.support import rdv, rows_of


def test_the_documented_day_goes_as_it_is_told(tmp_path, monkeypatch, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/start/desk.md").read_text("utf-8")
    _, *commands = re.findall(r"^rdv (.*)", manual.partition("rdv token add")[0], re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    write_desk(tmp_path)
    for words in map(shlex.split, commands):
        is_batch = words[0] == "batch"
        assert rdv(*words, *["--workers", 1] * is_batch)[0] == is_batch, words

    result = {row["id"]: row for row in rows_of("decisions.csv")}
    assert (result["1001"]["outcome"], result["1004"]["outcome"]) == ("accept", "open")
    reasons = [result[case]["reasons"].split()[0] for case in ("1003", "1005", "1006", "1007")]
    assert reasons == ["mandate_unmet", "reused", "reused", "no_signature"]
    assert len([*Path("pictures").iterdir()]) == 17
    events = [row["event"] for row in rows_of("record.csv")]
    assert events[5:] == [*["verdict"] * 7, "decision", "decision", "enrolment", "learning"]
    asked = "--gallery", "desk.db", "--account", "0042", "--amount", "12000"
    code, said = rdv("verify", "post/1001.jpg", *asked)
    assert (code, "Signed: ann." in said, "Missing: 1 of A, or 1 of B." in said) == (1, True, True)
