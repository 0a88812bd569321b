"""``python -m rdv_torch.cli`` is the ``rdv`` command."""

from rdv_torch.cli import main

if __name__ == "__main__":
    main()
