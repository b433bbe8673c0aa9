"""Files from real instruments, which are kept outside the project."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.reading import read_image
from ucanny_hpc.images.selection import select

FOLDER = Path(__file__).parents[3] / "shared/data/images"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the sample images are absent")
needs_czi = pytest.mark.skipif(not find_spec("pylibCZIrw"), reason="the czi extra is absent")


@pytest.mark.parametrize(
    ("name", "size", "unit"),
    [
        ("nuclei_imagej_calibrated_16bit.tif", 0.2, "um"),
        ("mri_head_imagej_stack.tif", 0.5, "mm"),
        ("zeiss_sem_512.tif", 11.65, "nm"),
        ("fei_helios_16bit.tif", 3.3724, "um"),
        ("haadf_scan.mrc", 5.679, "nm"),
        ("haadf_particles.dm4", 1.2490, "nm"),
        ("ct_693_UNCR.dcm", 0.478516, "mm"),
        ("mr_siemens.dcm", 0.72314, "mm"),
        ("micro_manager.ome.tif", 0.108, "um"),
        ("jeol_sightx.tif", 1.8208, "nm"),
        ("digital_micrograph_export.tif", 0.16867, "um"),
        ("velox_stack.emd", 0.0081729, "nm"),
        ("tia_search.emi", 5.2612, "nm"),
        ("tia_search_1.ser", 5.2612, "nm"),
        pytest.param("two_scenes.czi", 0.19564, "um", marks=needs_czi),
        ("nikon_channels.nd2", 0.32339, "um"),
        ("leica_sweep.lif", 0.10481, "um"),
        ("ultrasound.dcm", 0.26229, "mm"),
    ],
)
def test_pixel_size(name, size, unit):
    found = select(FOLDER / name, frame=0, channel=0).pixel_size
    assert (found.row, found.column) == pytest.approx((size, size), rel=1e-4)
    assert found.unit == unit


@pytest.mark.parametrize(("name", "rows"), [("fei_helios_16bit", 442), ("zeiss_sem_512", 350)])
def test_data_bar(name, rows):
    mask = select(FOLDER / f"{name}.tif").mask
    assert mask[:rows].all()
    assert not mask[rows:].any()


def test_ct_is_rescaled_without_its_padding():
    assert read_image(FOLDER / "ct_693_UNCR.dcm").min() == -1024


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("velox_stack.emd", (2, 3, 3)),
        pytest.param("two_scenes.czi", (4, 251, 251), marks=needs_czi),
        ("nikon_channels.nd2", (4, 256, 256)),
        ("leica_sweep.lif", (20 + 15 + 220, 64, 64)),
    ],
)
def test_every_plane_is_there_and_its_own(name, shape):
    planes = read_image(FOLDER / name).to_numpy()
    assert planes.shape == shape
    assert len({plane.tobytes() for plane in planes}) == len(planes)


def test_nd2_channels_have_names():
    import nd2

    path = FOLDER / "nikon_channels.nd2"
    np.testing.assert_equal(select(path, channel="fitc bp").image, nd2.imread(path)[2])


def test_ultrasound_is_measured_inside_its_region():
    selection = select(FOLDER / "ultrasound.dcm")
    lettering = np.s_[80:110, 120:310]
    assert selection.image[lettering][selection.mask[lettering]].max() == 0
    rows, columns = np.nonzero(selection.mask)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (60, 518, 120, 799)


@pytest.mark.parametrize(
    "name",
    [
        "velox_stack.emd",
        "tia_search_1.ser",
        pytest.param("two_scenes.czi", marks=needs_czi),
        "nikon_channels.nd2",
        "leica_sweep.lif",
    ],
)
def test_half_a_file_is_refused(tmp_path, name):
    content = (FOLDER / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="cut short"):
        read_image(tmp_path / name)
