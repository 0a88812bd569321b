import copy
import csv
import json
import shutil
from pathlib import Path

import pytest

from rdv_torch.errors import InputError
from rdv_torch.experiment.config import compose_config, labels
from rdv_torch.experiment.report import write_report
from rdv_torch.experiment.report.claims import assess_claims
from rdv_torch.experiment.report.runs import differences, load_runs
from rdv_torch.experiment.report.selection import selection_figures
from rdv_torch.experiment.results import read_results, write_json
from rdv_torch.experiment.run import Experiment
from tests.support import on_folder, rdv, run_module

HOSTILE = "=<b>Zoë & co"


@pytest.fixture(scope="module")
def finished(collection, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    data = shutil.copytree(collection, folder / "data")
    (data / "writer_001").rename(data / HOSTILE)
    Experiment(compose_config(*on_folder(data), "learner.costs=[1]")).run(folder / "run")
    return folder / "run"


@pytest.fixture(scope="module")
def results(finished):
    return read_results(finished / "results.json")


def variant(results, folder, shifts, **labels):
    """A run like ``results`` whose writers err more by ``shifts``."""
    changed = copy.deepcopy(results)
    changed["labels"] |= labels
    for rates, shift in zip(changed["by_writer"].values(), shifts, strict=True):
        rates["min_hter_user"] += shift
    write_json(folder / "results.json", changed)
    return changed


def test_the_page_is_self_contained_and_keeps_names_as_text(results, tmp_path):
    write_json(tmp_path / "runs/one/results.json", results)
    write_json(tmp_path / "runs/one/outdated/1/results.json", results)
    process = run_module(
        "rdv_torch.cli", "report", "runs", "runs/one", "-o", "r.html", cwd=tmp_path
    )
    assert "from 1 run" in process.stdout
    page = (tmp_path / "r.html").read_text()
    assert "=&lt;b&gt;Zoë &amp; co" in page
    assert page.count('src="') == page.count('src="data:image/png') == 2
    assert "Published" not in page
    (row,) = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert float(row["eer_global"]) == pytest.approx(results["metrics"]["eer_global"], abs=1e-3)
    assert float(row["eer_global_low"]) < float(row["eer_global"]) < float(row["eer_global_high"])
    assert (
        row["departures"]
        == "protocol.repeats=1 protocol.references=4 protocol.draws=3 learner.costs=[1]"
    )


def test_a_benchmark_run_stands_beside_the_published_figures(results, tmp_path):
    cedar = variant(results, tmp_path, [0] * 8, data="cedar", test_data="cedar")
    cedar["data"]["published"], cedar["config"]["protocol"]["references"] = "cedar", 10
    write_json(tmp_path / "results.json", cedar)
    table = write_report([tmp_path], tmp_path / "r.html").table
    (row,) = csv.DictReader(table.read_text().splitlines())
    assert (row["table"], row["published"]) == ("4", "0.199")
    assert "5.91 (10)" in (tmp_path / "r.html").read_text()


def test_claims_are_judged_on_paired_runs_alone(results, tmp_path):
    variant(results, tmp_path / "a", [0] * 8)
    variant(results, tmp_path / "b", [1, 2] * 4, measure="stein")
    variant(results, tmp_path / "c", [-1] * 8, measure="jeffrey")
    variant(results, tmp_path / "d", [3, -3] * 4, pole="local")
    variant(results, tmp_path / "e", [9] * 8, measure="euclidean", random_forgeries="100")
    found = {
        v.claim: v for v in assess_claims(load_runs([tmp_path])) if not v.claim.startswith("a =")
    }
    assert {claim: each.outcome for claim, each in found.items()} == {
        "AIRM beats Stein": "holds",
        "AIRM beats Jeffrey": "reversed",
        "The common pole beats the local pole, serial": "unresolved",
    }
    assert found["AIRM beats Stein"].gain == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "no results.json"), ("{", "not a results file"), ('{"format_version": 99}', "newer")],
)
def test_bad_run_folders_are_named(tmp_path, content, message):
    if content:
        (tmp_path / "results.json").write_text(content)
    with pytest.raises(InputError, match=message):
        write_report([tmp_path], tmp_path / "r.html")


def test_a_folder_without_forgeries_learns_and_reports_random_rates(collection, tmp_path):
    data = shutil.copytree(collection, tmp_path / "data", ignore=shutil.ignore_patterns("forged"))
    run_module("rdv_torch.train", *on_folder(data), "hydra.run.dir=run", cwd=tmp_path)
    stored = json.loads((tmp_path / "run/results.json").read_text())
    assert list(stored["metrics"]) == ["frr", "far_random", "eer_random"]
    assert stored["labels"]["random_forgeries"] == "100"
    write_report([tmp_path / "run"], tmp_path / "r.html")
    assert "<th>eer_global" not in (tmp_path / "r.html").read_text()


def test_variants_of_other_systems_are_told_apart_and_judge_no_claim(results, tmp_path):
    variants = {"a": ["random_forgeries=100"], "b": [], "c": ["learner=one_class"]}
    for name, settings in variants.items():
        config = compose_config("system=gsc_wi", *settings)
        changed = results | {"config": config, "labels": labels(config), "name": name}
        write_json(tmp_path / name / "results.json", changed)
    runs = load_runs([tmp_path])
    assert [run.departures for run in runs] == [(), (), ("learner=OneClass",)]
    assert not assess_claims(runs)


def test_error_is_plotted_against_what_selection_keeps(results, tmp_path):
    for error, (features, prototypes, first, seed) in enumerate(
        [
            (None, None, "features", 0),
            (5, None, "prototypes", 0),
            (5, 2, "features", 0),
            (5, 2, "prototypes", 0),
            (9, None, "features", 1),
        ]
    ):
        changed = copy.deepcopy(results)
        system = changed["config"]["system"]
        system["selection"] |= {"features": features, "prototypes": prototypes, "first": first}
        system["pairs"]["seed"], changed["metrics"]["eer_user"] = seed, error
        changed["cost"] |= {"features": features or 770, "prototypes": prototypes or 4}
        write_json(tmp_path / str(error) / "results.json", changed)
    by_features, _ = selection_figures(load_runs([tmp_path]))
    assert {line.get_label(): line.get_xydata().tolist() for line in by_features.axes[0].lines} == {
        "prototypes: 4": [[5, 1], [770, 0]],
        "prototypes: 2": [[5, 2]],
        "prototypes: 2, prototypes first": [[5, 3]],
    }


def test_a_report_replaces_only_a_table_that_a_report_wrote(results, tmp_path):
    variant(results, tmp_path / "run", [0] * 8)
    page, table = tmp_path / "r.html", tmp_path / "r.csv"
    table.write_text("system,price\n")
    with pytest.raises(InputError, match=r"r\.csv exists"):
        write_report([tmp_path / "run"], page)
    assert table.read_text() == "system,price\n"
    assert not page.exists()

    table.unlink()
    write_report([tmp_path / "run"], page)
    variant(results, tmp_path / "other", [0] * 8, measure="stein")
    write_report([tmp_path / "run", tmp_path / "other"], page)
    assert len(table.read_text().splitlines()) == 3


def test_runs_are_paired_with_the_baseline_writer_by_writer(results, tmp_path):
    # Writers differ by far more than the runs do, so only a paired interval can tell.
    spread = [0, 10, 20, 30, 40, 50, 60, 70]
    variant(results, tmp_path / "base", spread)
    for name, steps in {"better": [-1, -2], "worse": [2, 1], "unresolved": [3, -3]}.items():
        shifts = [shift + step for shift, step in zip(spread, steps * 4, strict=True)]
        variant(results | {"name": name}, tmp_path / "runs" / name, shifts)
    elsewhere = copy.deepcopy(results) | {"name": "elsewhere"}
    elsewhere["data"] |= {"fingerprint": "other", "root": "other"}
    write_json(tmp_path / "runs/elsewhere/results.json", elsewhere)

    report = write_report([tmp_path / "runs"], tmp_path / "r.html", tmp_path / "base")
    found = {each.run.results["name"]: each for each in report.comparisons}
    assert found.pop("elsewhere").notes == ["Not compared: it tested another collection."]
    for name, comparison in found.items():
        assert comparison.differences["min_hter_user"].outcome == name
        assert comparison.differences["frr"].outcome == "same"
    row = next(csv.DictReader(report.table.read_text().splitlines()))
    assert float(row["min_hter_user_change"]) == -1.5
    assert (
        -2 < float(row["min_hter_user_change_low"]) < float(row["min_hter_user_change_high"]) < -1
    )
    with pytest.raises(InputError, match="holds 4 runs"):
        write_report([tmp_path], tmp_path / "r.html", tmp_path / "runs")
    with pytest.raises(InputError, match="is the only run"):
        write_report([tmp_path / "base"], tmp_path / "r.html", tmp_path / "base")


def test_reruns_are_told_apart_and_pooled_rates_are_paired(results, finished, tmp_path):
    for name in ("monday", "tuesday"):
        shutil.copytree(finished, tmp_path / "runs" / name)
    write_json(tmp_path / "runs/tuesday/results.json", results | {"inputs": {"f.npz": "new"}})
    page = tmp_path / "r.html"
    _, output = rdv("report", tmp_path / "runs", "--baseline", tmp_path / "runs/monday", "-o", page)
    for text in (output, page.read_text()):
        assert "in monday" in text
        assert "in tuesday with other input files" in text
        assert "A rerun of the baseline, with other input files." in text
    rate = f"{results['metrics']['eer_global']:.2f}"
    assert f"eer_global {rate} {rate} +0.00 +0.00 to +0.00 same" in " ".join(output.split())
    rows = csv.DictReader(page.with_suffix(".csv").read_text().splitlines())
    assert [Path(row["folder"]).name for row in rows] == ["monday", "tuesday"]


def with_settings(results, folder, *settings):
    config = compose_config(*settings)
    write_json(folder / "results.json", results | {"config": config, "labels": labels(config)})


def test_what_two_descriptors_share_is_no_difference(results, tmp_path):
    for name in ("covariance", "deep_covariance"):
        with_settings(results, tmp_path / name, f"descriptor={name}", "measure=stein")
    first, _ = differences(load_runs([tmp_path]))
    assert not first.keys() & {"learner", "measure", "pole", "fusion"}
    assert "descriptor" in first


@pytest.mark.parametrize(
    ("shared", "setting", "values"),
    [
        (["descriptor._target_=mine.Planes"], "+descriptor.planes", (16, 64)),
        (["descriptor._target_=mine.Planes"], "+descriptor.a", (8, 3)),
        (["descriptor._target_=mine.Planes"], "+descriptor.name", ("small", "large")),
        ([], "descriptor._target_", ("mine.Planes", "yours.Planes")),
        (["descriptor=gsc", "dissimilarity=absolute"], "descriptor.rows", (4, 5)),
        (["learner=network", "+learner.module.hidden=${width}"], "+width", (3, 4)),
        ([], "data.pens", ("original", "varied")),
        ([], "data.seed", (0, 1)),
        (["data=folder"], "data.root", ("here", "there")),
        ([], "backend", ("auto", "torch")),
    ],
)
def test_every_setting_in_which_runs_differ_is_shown(results, tmp_path, shared, setting, values):
    for value in values:
        with_settings(results, tmp_path / str(value), *shared, f"{setting}={value}")
    runs = load_runs([tmp_path])
    name = setting.lstrip("+").removesuffix("._target_")
    assert {row[name] for row in differences(runs)} == set(map(str, values))
    assert any(f"{name}={values[1]}" in run.departures for run in runs)


def test_the_latex_table_has_intervals_and_keeps_settings_as_text(results, tmp_path):
    for name in ("plain", r"\input_50%"):
        changed = copy.deepcopy(results)
        changed["config"]["note"] = name
        write_json(tmp_path / "runs" / name[1:4] / "results.json", changed)
    page, table = tmp_path / "r.html", tmp_path / "t.tex"
    rdv("report", tmp_path / "runs", "-o", page, "--latex", table)
    assert '<th class="text">note</th>' in page.read_text()
    rows = [line.split(" & ") for line in table.read_text().splitlines() if " & " in line]
    assert [len(row) for row in rows] == [8, 8, 8]
    assert r"{note=\textbackslash{}input\_50\%}" in rows[1][0]
    cell = rows[1][rows[0].index(r"eer\_global")]
    assert f"{results['metrics']['eer_global']:.2f}" in cell
    assert "({:.2f}--{:.2f})".format(*results["intervals"]["eer_global"]) in cell
    with pytest.raises(InputError, match=r"should end in \.tex"):
        write_report([tmp_path / "runs"], page, latex=page)
