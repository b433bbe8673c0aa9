import sys
import textwrap

import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Work in an empty folder, and forget the modules that were imported from it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in repr(vars(module).get("__spec__")):
            del sys.modules[name]


@pytest.fixture
def write(folder):
    def write_file(name, text):
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
        return file

    return write_file


@pytest.fixture
def returning(write):
    """Write a segmenter that returns an expression of `image`, and give its name."""

    def segmenter(expression, module="own"):
        imports = "import numpy as np\nfrom scipy import ndimage\n"
        write(f"{module}.py", f"{imports}def segment(image):\n    return {expression}\n")
        return f"{module.rpartition('/')[2]}:segment"

    return segmenter
