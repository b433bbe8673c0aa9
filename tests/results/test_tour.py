import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TOUR = Path(__file__).parents[2] / "workflows/tour.ipynb"


@pytest.mark.slow
def test_the_tour_runs_and_shows_every_plot(tmp_path):
    executed = tmp_path / "executed.ipynb"
    command = [Path(sys.executable).with_name("jupyter-execute"), TOUR, f"--output={executed}"]
    subprocess.run(
        command, check=True, env=os.environ | {"TMPDIR": str(tmp_path), "MPLBACKEND": "inline"}
    )

    cells = [cell for cell in json.loads(executed.read_text("utf-8"))["cells"] if "outputs" in cell]
    plotting = [cell for cell in cells if ".plot_" in "".join(cell["source"])]
    assert len(plotting) >= 8
    for cell in plotting:
        assert any("image/png" in output.get("data", {}) for output in cell["outputs"])
    assert not any("Warning" in json.dumps(cell["outputs"]) for cell in cells)
    assert len(list(tmp_path.glob("ucanny-tour-*/report.html"))) == 1
