"""Sweeps that resume, and that carry on past a failed run and list it at the end.

Jobs may run on other machines, so each leaves a note in the sweep's folder for the summary.
"""

import json
import logging
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from uuid import uuid4

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from rdv_torch.errors import InputError
from rdv_torch.experiment import terminal
from rdv_torch.experiment.idle import IdleSettingError
from rdv_torch.experiment.results import write_json
from rdv_torch.experiment.run import prepare
from rdv_torch.protocol.splits import SameCollectionError

#: Where the jobs that this process launches leave their notes, below the sweep's folder.
NOTES = f".notes-{uuid4().hex}"


def run_job(config: DictConfig, folder: Path, notes: str) -> None:
    """One job of a sweep. It raises nothing, as Hydra would end the sweep with it."""
    hydra = HydraConfig.get()
    try:
        status, reason = _attempt(config, folder), ""
    except SameCollectionError:
        status, reason = "skipped", "a transfer from a collection to itself"
    except IdleSettingError as error:
        status, reason = "skipped", str(error)
    except InputError as error:
        status, reason = "failed", str(error)
    except Exception as error:
        logging.getLogger(__name__).exception("the run failed")
        status, reason = "failed", f"{error!r}; the traceback is in {folder / 'train.log'}"
    note = {"status": status, "reason": reason, "settings": " ".join(hydra.overrides.task)}
    write_json(Path(hydra.sweep.dir, notes, f"{int(hydra.job.num):06}.json"), note)


def _attempt(config: DictConfig, folder: Path) -> str:
    if config.export:
        raise InputError("the runs of a sweep would overwrite one model; export from a single run")
    experiment = prepare(config)
    if experiment.is_finished(folder):
        return "reused"
    terminal.show_results(experiment.run(folder))
    return "finished"


class Summary(Callback):
    """Counts the outcomes, and lists what did not run. It exits 1 if a run failed or none ran."""

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        folder = Path(config.hydra.sweep.dir, NOTES)
        notes = []
        for path in sorted(folder.glob("*.json")):
            notes.append(json.loads(path.read_bytes()))
            path.unlink()
        folder.rmdir()
        output = terminal.console()
        for status in ("skipped", "failed"):
            own = [note for note in notes if note["status"] == status]
            for reason in dict.fromkeys(note["reason"] for note in own):
                settings = [f"  {note['settings']}" for note in own if note["reason"] == reason]
                output.print(f"{status.capitalize()}: {reason}", *settings, sep="\n")
        counts = Counter(note["status"] for note in notes)
        tally = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
        output.print(f"Runs: {tally}. Next: rdv report {folder.parent} -o report.html")
        if counts["failed"] or counts["skipped"] == len(notes):
            sys.exit(1)
