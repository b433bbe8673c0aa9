"""OME-TIFF sets, in which every file describes all the others."""

import numpy as np
import pytest
import tifffile
from image_files import stack
from numpy.testing import assert_array_equal

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.selection import select
from ucanny_hpc.settings.files import load


def write_set(folder, name_file, sizes, compression=None):
    """Write (position, time, channel) planes, each to the file that `name_file` names."""
    files, images = {}, ""
    for position in range(sizes[0]):
        planes = ""
        for time, channel in np.ndindex(sizes[1:]):
            name = f"{name_file(position, time, channel)}.ome.tif"
            pages = files.setdefault(name, [])
            planes += f'<TiffData FirstT="{time}" FirstC="{channel}" IFD="{len(pages)}">'
            planes += f'<UUID FileName="{name}">{name}</UUID></TiffData>'
            pages.append(stack(*sizes)[position, time, channel])
        layout = f'SizeX="30" SizeY="20" SizeZ="1" SizeT="{sizes[1]}" SizeC="{sizes[2]}"'
        images += f'<Image><Pixels DimensionOrder="XYCZT" {layout}>{planes}</Pixels></Image>'
    for name, pages in files.items():
        xml = f'<?xml version="1.0"?><OME UUID="{name}">{images}</OME>'
        options = {"compression": compression, "photometric": "minisblack", "metadata": None}
        tifffile.imwrite(folder / name, np.array(pages), description=xml, **options)


def planes_measured(pattern, **overrides):
    cases = load(str(pattern), overrides).cases
    chosen = [select(c.source, frame=c.settings.frame, channel=c.settings.channel) for c in cases]
    return sorted(int(selection.image[0, 0]) for selection in chosen)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_any_file_gives_every_position(tmp_path, compression):
    write_set(tmp_path, lambda position, *_: position, (3, 2, 1), compression)
    for frame, expected in enumerate(stack(6)):
        assert_array_equal(select(tmp_path / "1.ome.tif", frame=frame).image, expected)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("frame", [None, 0, "all"])
def test_a_pattern_measures_each_files_own_position(tmp_path, compression, frame):
    write_set(tmp_path, lambda position, *_: position, (3, 1, 1), compression)
    assert planes_measured(tmp_path / "*.tif", frame=frame) == [0, 1, 2]
    assert planes_measured(tmp_path / "[12].ome.tif", frame=frame) == [1, 2]


@pytest.mark.parametrize("split_by", [(0,), (1,), (2,), (0, 2), (0, 1, 2)])
def test_a_pattern_measures_each_plane_once_however_the_set_is_split(tmp_path, split_by):
    write_set(tmp_path, lambda *place: "_".join(str(place[k]) for k in split_by), (2, 3, 2))
    assert planes_measured(tmp_path / "*.tif", frame="all", channel="all") == list(range(12))


def test_frames_count_within_each_file_of_a_pattern(tmp_path):
    write_set(tmp_path, lambda position, *_: position, (2, 3, 1))
    assert planes_measured(tmp_path / "*.tif", frame=1) == [1, 4]
    for frame in None, 3:
        with pytest.raises(InputError, match="holds 3 frames of its set"):
            planes_measured(tmp_path / "*.tif", frame=frame)
