"""Write a report or a picture where the user asked for it."""

from pathlib import Path

from ucanny_hpc.errors import InputError
from ucanny_hpc.store.array import write_atomically


def save(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, content)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Choose another output.") from None
