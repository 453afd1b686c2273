"""Rows shared among devices or processes give the fit of the same rows in one place."""

from support.peers import free_address, run_together


def test_four_devices():
    run_together("sharded_fits.py", [])


def test_two_processes(tmp_path):
    address = free_address()
    run_together("distributed_fits.py", *([address, rank, tmp_path] for rank in "01"))
