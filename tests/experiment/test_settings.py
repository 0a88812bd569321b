"""No setting is accepted and then ignored."""

import sys
from itertools import product
from types import SimpleNamespace

import pytest
from omegaconf import OmegaConf

from rdv_torch.errors import InputError
from rdv_torch.experiment.config import CONF, compose_config
from rdv_torch.experiment.idle import IdleSettingError, require_effective
from rdv_torch.experiment.models import fit_and_save
from rdv_torch.experiment.run import Experiment
from rdv_torch.protocol import Fixed
from tests.support import on_folder, system_of


@pytest.mark.parametrize(
    "settings",
    [
        "system=shape protocol=fixed measure=stein",
        "system=shape protocol=fixed max_pairs=5",
        "system=shape protocol=fixed protocol.threshold=0 random_forgeries=100",
        "system=shape_pressure protocol=fixed protocol.repeats=3",
        "system=shape protocol=identification protocol.threshold=0 protocol.train_share=0.5",
        "system=shape random_forgeries=50",
        "system=shape_pressure pole=local",
        "system=shape_pressure a=3",
        "system=shape protocol.references=1 best=2",
        "system=graphometric fusion=serial",
        "system=hybrid best=3",
        "system=shape protocol.threshold_parts=3",
        "protocol=robustness protocol.threshold=0 protocol.max_far_random=5",
        "system=riemannian_hybrid selection.features=null pole=local",
        "system=gsc_wd max_pairs=9",
        "scope=dependent learner=few_stumps learner.patience=3",
        "fusion=parallel a=4",
        "system.a=5 a=4",
        "system.impostors=5",
        "selection.method=random",
        "selection.prototypes=3 selection.first=prototypes",
        "selection.prototypes=10",
        "dissimilarity.whiten=true",
        "protocol=split protocol.file=splits.json protocol.repeats=2",
        "system=metric measure=stein",
        "system=metric learner=stumps",
        "+mesure=stein",
    ],
)
def test_a_setting_that_changes_nothing_is_refused(settings):
    name = settings.split()[-1].lstrip("+").partition("=")[0]
    with pytest.raises(IdleSettingError, match=f"^{name} would change nothing, because"):
        require_effective(compose_config(*settings.split()))


@pytest.mark.parametrize(
    "settings",
    [
        "system=shape protocol=fixed measure=airm seed=3 best=2",
        "system=shape random_forgeries=100",
        "system=shape protocol=fixed protocol.repeats=3 random_forgeries=100",
        "system=shape descriptor=covariance dissimilarity=riemannian measure=stein",
        "system=shape_pressure normalise=0 best=1",
        "scope=dependent learner=few_stumps",
        "scope=dependent learner=network",
        "system=metric random_forgeries=50 protocol=robustness protocol.repeats=2",
        "+preset=published fusion=parallel",
        "pole=local dissimilarity.whiten=true a=3 max_pairs=9 random_forgeries=50",
        "+width=3 learner=network +learner.module.hidden=${width}",
        "protocol=identification protocol.repeats=2",
        "selection.prototypes=10 export=model.safetensors",
    ],
)
def test_a_setting_that_counts_is_accepted(settings):
    assert require_effective(compose_config(*settings.split())) is None


def test_a_shipped_sweep_skips_only_what_repeats_another_run():
    axes = OmegaConf.load(CONF / "sweep/selection.yaml").hydra.sweeper.params
    fixed = [f"{name}={value}" for name, value in axes.items() if "selection" not in name]
    skipped = []
    for job in product(("null", 5), ("null", 3), ("features", "prototypes")):
        names = ("selection.features", "selection.prototypes", "selection.first")
        try:
            require_effective(compose_config(*fixed, *map("{}={}".format, names, job)))
        except IdleSettingError:
            skipped.append(job[:2])
    assert skipped == [("null", "null"), ("null", 3), (5, "null")]


@pytest.mark.parametrize(
    "settings",
    ["system=shape protocol=fixed protocol.threshold=nan", "normalise=inf", "learner.margin=nan"],
)
def test_a_number_must_be_finite(settings):
    with pytest.raises(InputError, match=settings.split()[-1].partition("=")[0]):
        Experiment(compose_config(*settings.split()))


@pytest.mark.parametrize("threshold", [float("nan"), float("inf"), "high", True])
def test_a_threshold_is_a_finite_number(threshold):
    with pytest.raises(InputError, match=r"protocol\.threshold must be a finite number"):
        Fixed(threshold=threshold)


def test_fitting_a_model_refuses_them_too(collection, tmp_path):
    with pytest.raises(IdleSettingError, match="measure"):
        fit_and_save([str(collection)], tmp_path / "model", "shape", ["measure=stein"])


@pytest.mark.parametrize(("declared", "fusion"), [(False, "parallel"), (True, "serial")])
def test_a_users_own_matrices_are_fused_as_the_results_say(
    collection, caplog, monkeypatch, declared, fusion
):
    class Matrices:
        form = "matrices"
        cleans = False
        paper_segments = declared

        def __init__(self, **_):
            pass

    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(Matrices=Matrices))
    config = compose_config(*on_folder(collection), "descriptor._target_=mine.Matrices")
    experiment = Experiment(config)
    assert experiment.system.fusion == experiment.config["fusion"] == fusion
    assert ("fusion is parallel and not serial" in caplog.text) == (not declared)


def test_no_shipped_system_asks_for_a_fusion_that_it_cannot_have(caplog):
    for path in (CONF / "system").glob("*.yaml"):
        system_of(f"system={path.stem}", *["descriptor=gsc"] * (path.stem == "embedding"))
    assert not caplog.text


def test_the_published_preset_works_with_one_reference():
    config = compose_config("+preset=published", "protocol.references=1")
    require_effective(config)
    assert config["system"]["normalise"] == 0


def test_normalise_is_auto_or_a_number():
    with pytest.raises(InputError, match="normalise is auto or a number"):
        require_effective(compose_config("normalise=Auto"))
