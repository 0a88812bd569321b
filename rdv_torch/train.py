"""``python -m rdv_torch.train``: run an experiment. docs/experiments.md lists the settings."""

import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from rdv_torch.errors import InputError
from rdv_torch.experiment import terminal
from rdv_torch.experiment.config import resolve
from rdv_torch.experiment.run import Experiment


@hydra.main(config_path="conf", config_name="config", version_base="1.3")
def main(config: DictConfig) -> None:
    folder = Path(HydraConfig.get().runtime.output_dir)
    try:
        results = Experiment(resolve(config)).run(folder)
    except InputError as error:
        sys.exit(f"error: {error}")
    terminal.console().print(terminal.rates_table(results), f"Results are in {folder}")


if __name__ == "__main__":
    main()
