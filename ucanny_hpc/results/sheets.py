"""Read a table that a user has saved from a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import fold, read_text

Row = dict[str, str]


def column_name(typed: str) -> str:
    return re.sub(r"[-_\s]+", "_", fold(typed))


def read_sheet(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> dict[int, Row]:
    """Return the rows below the header, by their line. Commas, semicolons or tabs part the cells.

    `wanted` describes a header, for the message if no line is one.
    """
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook. Save it as CSV, with the encoding UTF-8.")
    text = read_text(path)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = dict(enumerate(([cell.strip() for cell in cells] for cells in reader), 1))
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}.") from None
        for number, cells in lines.items():
            if is_header(header := list(map(column_name, cells))):
                named = list(filter(None, header))
                if len(set(named)) < len(named):
                    raise InputError(f"{path}, line {number}: two columns have the same name.")
                return {
                    later: dict(zip(header, row + [""] * len(header), strict=False))
                    for later, row in lines.items()
                    if later > number and any(row) and row != cells
                }
    raise InputError(f"{path} needs a line that names its columns: {wanted}.")
