"""The one thing that pyproject.toml cannot say: find the packages, and ship conf/ among them."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["rdv_torch*"]), "rdv_torch.conf"],
    package_dir={"rdv_torch": "rdv_torch", "rdv_torch.conf": "conf"},
)
