"""``python -m rdv_torch.finder``: teach the finder. See docs/finder.md."""

import sys
from pathlib import Path

import hydra
from omegaconf import DictConfig

from rdv_torch.errors import InputError
from rdv_torch.experiment.config import CONF, resolve
from rdv_torch.finder.training.run import Training


@hydra.main(config_path=str(CONF), config_name="finder", version_base="1.3")
def main(config: DictConfig) -> None:
    settings = resolve(config)
    folder = Path(settings.pop("folder"))
    try:
        print(f"The weights are in {Training(**settings).run(folder)}")
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
