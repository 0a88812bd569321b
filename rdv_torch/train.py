"""``python -m rdv_torch.train``: run an experiment or a sweep. See docs/guides/experiments.md."""

import gc
import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from rdv_torch.errors import InputError
from rdv_torch.experiment import sweep, terminal
from rdv_torch.experiment.config import CONF
from rdv_torch.experiment.run import prepare
from rdv_torch.text import escape_unprintable


# A launcher sends this function to its workers by value, and with it this process's ``notes``.
@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def main(config: DictConfig, notes: str = sweep.NOTES) -> None:
    escape_unprintable()  # again, as a launcher's worker is a new process
    folder = Path(HydraConfig.get().runtime.output_dir)
    if HydraConfig.get().mode == RunMode.MULTIRUN:
        sweep.run_job(config, folder, notes)
        return
    try:
        results = prepare(config).run(folder)
    except InputError as error:
        sys.exit(f"error: {error}")
    terminal.show_results(results)
    terminal.console().print(f"Results are in {folder}")


if __name__ == "__main__":
    gc.freeze()  # else each full collection walks all of torch and Lightning, for a quarter second
    escape_unprintable()
    main()
