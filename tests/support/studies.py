"""Run a script of experiments/ as its command line does, at a size of the test's choosing."""

import json
import runpy
import sys
from functools import partial
from pathlib import Path
from unittest import mock

from matplotlib.image import imread

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def run_study(name, out, **size):
    """Return the numbers that the study wrote, having checked that it drew a figure too."""
    path = str(EXPERIMENTS / f"{name}.py")
    with mock.patch.object(sys, "path", [str(EXPERIMENTS), *sys.path]):
        script = runpy.run_path(path)
    study = partial(script["study"], **size)
    script["main"](path, study, script["draw"], script["describe"], ["--out", str(out)])
    assert imread(out / f"{name}.png")[..., :3].std() > 0.02
    return json.loads((out / f"{name}.json").read_text(encoding="utf-8"))
