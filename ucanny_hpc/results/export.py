"""A summary's rows, at full precision, for other programs."""

import json
import math

import pandas as pd
import xarray as xr

FORMULA_START = r"^(?=\s*[=+\-@]|[\t\r])"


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


def _rows(table: xr.Dataset) -> pd.DataFrame:
    return pd.DataFrame({name: table[name].values for name in [*table.coords, *table.data_vars]})


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value
