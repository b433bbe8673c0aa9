"""The images in a folder."""

from pathlib import Path

from ucanny_hpc.errors import InputError

IMAGE_SUFFIXES = (
    *(".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".npy", ".dcm", ".dm3", ".dm4"),
    *(".mrc", ".mrcs", ".czi", ".nd2", ".lif", ".emd", ".emi", ".nii", ".nii.gz"),
)
ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")
# Near the start of every picture that this package writes, so that none is taken for an image.
OWN_MARK = "Drawn by ucanny_hpc"
MARK_BYTES = 1024


def is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not any((path / name).exists() for name in ZARR_MARKERS)


def images_in(folder: Path) -> list[Path]:
    """Return the folder's own images or, if it has none, those of the folders in it."""
    try:
        found = _own_images(folder) or [
            image
            for inner in filter(is_plain_folder, _visible(folder))
            for image in _own_images(inner)
        ]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if not found:
        raise InputError(
            f"The folder {folder} holds no file that ends in {', '.join(IMAGE_SUFFIXES)}. "
            'Name other images by a pattern, such as "folder/*".'
        )
    return found


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _own_images(folder: Path) -> list[Path]:
    files = (path for path in _visible(folder) if path.name.lower().endswith(IMAGE_SUFFIXES))
    return [file for file in files if file.is_file() and not _is_own_picture(file)]


def _is_own_picture(file: Path) -> bool:
    with file.open("rb") as stream:
        return OWN_MARK.encode() in stream.read(MARK_BYTES)
