"""Runs that add samples, and budgets, on a real SLURM."""

from slurm_scenario import STUDY, assert_same_bits

import ucanny_hpc


def test_submitted_budgets_settle_where_local_ones_do(scenario):
    study = scenario.folder / "study.toml"
    study.write_text(
        STUDY.replace("chunk_size = 50", "chunk_size = 300")
        + "budget = true\nmax_samples = 2500\n[sweep]\ndigits = [1, 4]\n"
    )
    local = ucanny_hpc.run(study, scenario.folder / "local.zarr", chunk_size=170, quiet=True)
    assert all(case.sizes["sample"] >= 1000 for case in local.leaves)
    scenario.profile(jobs=2)

    scenario.finish(scenario.ucanny("submit"))
    scenario.wait_for_queue()

    assert "State: finished" in scenario.status()
    assert_same_bits(scenario.store, scenario.folder / "local.zarr")
    scenario.assert_nothing_left()
