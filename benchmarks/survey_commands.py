"""Every command as a whole process, beside the script that a user would otherwise write."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from command_line import LOOSEST, OURS, PEER, alternate, our_fit, run_process, tune, write_table

ROWS = (200, 20_000, 500_000)
PEERS = {
    "fit": "scikit-learn",
    "predict": "scikit-learn",
    "infer": "statsmodels",
    "run": "scikit-learn",
    "gradcheck": "statsmodels and SciPy",
}

_CONFIG = '[data]\nsource = "rows.csv"\nlabel = "label"\n'


def measure(n_rows: int, seed: int, repeats: int) -> dict[str, tuple[float, float, float]]:
    """Return each command's seconds: ours, the script's, and ours with no compiled code cached."""
    with TemporaryDirectory() as name:
        folder, data, config = Path(name), Path(name, "rows.csv"), Path(name, "config.toml")
        write_table(data, seed + 1, n_rows, n_numeric=10, n_texts=2)
        config.write_text(_CONFIG)
        optimum = json.loads(run_process(our_fit(data), folder).output)["objective"]
        layout, solver, tol = tune(data, optimum, LOOSEST)[0]
        arguments = {
            "fit": (
                our_fit(data)[len(OURS) + 1 :],
                [data, "label", "peer.joblib", solver, tol, layout],
            ),
            "predict": (
                ["ours.json", data, "--out", "ours.csv"],
                ["peer.joblib", data, "peer.csv"],
            ),
            "infer": ([data, "--label", "label"], [data, "label"]),
            "run": (
                [config, "--out", "run", "--overwrite"],
                [data, "label", ".", solver, tol, layout],
            ),
            "gradcheck": ([config], [data, "label"]),
        }
        seconds = {}
        for command, (own, theirs) in arguments.items():
            pair = [*OURS, command, *own], [*PEER, command, *theirs]
            cold = run_process(pair[0], folder, cache=command)
            run_process(pair[0], folder)
            ours, peer = alternate(pair, folder, repeats)
            seconds[command] = ours.seconds, peer.seconds, cold.seconds
    return seconds
