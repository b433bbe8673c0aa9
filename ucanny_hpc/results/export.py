"""A summary's rows, at full precision, for other programs."""

import io
import itertools
import json
import math
from collections.abc import Iterable

import pandas as pd
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.terminal import printable

FORMULA_START = r"^(?=\s*[=+\-@]|[\t\r])"
MOST_SHEET_ROWS = 2**20 - 1


def to_csv(table: xr.Dataset) -> str:
    rows = _rows(table)
    for name in rows.select_dtypes(exclude=["number", "bool"]):
        # A spreadsheet would run such text as a formula.
        rows[name] = rows[name].str.replace(FORMULA_START, "'", regex=True)
    return rows.to_csv(index=False, na_rep="NaN", lineterminator="\n")


def to_json(table: xr.Dataset) -> str:
    """A list with one object a line. JSON has no NaN or infinity, so those are null."""
    lines = (
        json.dumps({name: _finite(value) for name, value in row.items()})
        for row in _rows(table).to_dict("records")
    )
    return "[\n" + ",\n".join(lines) + "\n]\n"


def to_xlsx(table: xr.Dataset) -> bytes:
    """A sheet of the rows, and one that explains the columns and holds the notes."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    rows, book = _rows(table), Workbook(write_only=True)
    if len(rows) > MOST_SHEET_ROWS:
        raise InputError(f"A sheet holds {MOST_SHEET_ROWS:,} rows, not {len(rows):,}. Write CSV.")

    def add_sheet(title: str, lines: Iterable[Iterable[object]]) -> None:
        def cell(value: object) -> object:
            if not isinstance(value, str):
                return _finite(value)
            text = WriteOnlyCell(sheet, printable(value))
            text.data_type = "s"  # or text that starts with = would be a formula
            return text

        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for line in lines:
            sheet.append(list(map(cell, line)))

    add_sheet("Objects", itertools.chain([rows.columns], rows.itertuples(index=False)))
    described = {name: table[name].attrs for name in rows if "long_name" in table[name].attrs}
    meanings = [(name, of.get("units", "1"), of["long_name"]) for name, of in described.items()]
    notes = [(note,) for note in table.attrs["notes"]]
    add_sheet("About", [("column", "units", "meaning"), *meanings, (), *notes])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _rows(table: xr.Dataset) -> pd.DataFrame:
    return pd.DataFrame({name: table[name].values for name in [*table.coords, *table.data_vars]})


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value
