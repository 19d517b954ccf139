"""Print each of users' dependencies, those of the extras too, pinned to its lower bound. pip reads the result."""

import tomllib
from pathlib import Path

MAINTAINERS_EXTRAS = ("test", "dev")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
requirements = list(project["dependencies"])
for extra, more in project["optional-dependencies"].items():
    if extra not in MAINTAINERS_EXTRAS:
        requirements += more
for requirement in requirements:
    print(requirement.replace(">=", "=="))
