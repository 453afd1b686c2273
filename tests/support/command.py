import json
from pathlib import Path

from jaxlogreg.cli.main import main


def run(config, *arguments, out="out", report=False):
    """Run a config, given by name or as text, in the current folder, and return its runs."""
    if "\n" in config:
        Path("mine.toml").write_text(config)
        config = "mine.toml"
    assert main(["run", config, "--out", out, *arguments, *["--no-report"] * (not report)]) == 0
    return saved(out)["runs"]


def saved(out="out"):
    return json.loads(Path(out, "metrics.json").read_text())
