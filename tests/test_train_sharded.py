"""`train` on four CPU devices. JAX fixes their number at its start, so they get a process."""

import json
import subprocess
import sys
from pathlib import Path


def test_sharded_runs_equal_one_device_and_exchange_only_parameter_sized_sums():
    script = Path(__file__).with_name("support") / "sharded_training.py"
    output = subprocess.run(
        [sys.executable, script], capture_output=True, text=True, timeout=200, check=False
    )
    assert output.returncode == 0, output.stderr
    cases = [json.loads(line) for line in output.stdout.splitlines()]
    assert len(cases) == 7
    for case in cases:
        assert case["error"] < 1e-12, case
        if case["case"].endswith("traced"):
            assert case["collectives"] == ["all-reduce"], case
            assert max(case["sizes"]) <= case["n_parameters"], case
