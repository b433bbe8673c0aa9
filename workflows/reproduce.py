"""Run the experiments of NPL Report MS 49: python workflows/reproduce.py OUTPUT_FOLDER

Each study file in npl/ gets a store and an HTML report. figures.png redraws the report's
histograms, and results.md, which is also printed, has the figures of docs/npl-report.md.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure

import ucanny_hpc
from ucanny_hpc.results.rounding import significant, to_match

STUDIES = Path(__file__).with_name("npl")
# A pixel inside each of the shapes that the report names.
SHAPES = {"b": (20, 20), "c": (12, 89), "d": (42, 50), "e": (28, 89)}
RING = (400, 260)

Results = dict[str, xr.Dataset | xr.DataTree]


def run_studies(folder: Path, studies: list[Path], **overrides: object) -> tuple[Results, str]:
    """Return each study's results, and a table of their times."""
    results, times = {}, [("Study", "Seconds")]
    for study in studies:
        name, began = study.stem, time.perf_counter()
        print(f"Running {study.name}", file=sys.stderr)
        store = folder / f"{name}.zarr"
        results[name] = ucanny_hpc.run(study, store, overwrite=True, quiet=True, **overrides)
        times.append((name, f"{time.perf_counter() - began:.1f}"))
        measure = "region_area" if name == "layers_two_peaks" else "pixel_area"
        results[name].ucanny.report(folder / f"{name}.html", measure)
    return results, table(times)


def table(rows: list[tuple[str, ...]]) -> str:
    heading, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *body])


def layer_at(data: xr.Dataset, position: tuple[int, int]) -> int:
    return data["reference"].sel(y=position[0], x=position[1], method="nearest").item()


def figures(data: xr.Dataset, layer: int, measure: str) -> str:
    row = data.ucanny.summary(measure).sel(layer=[layer])
    return "{}, u {}".format(
        *(to_match(row[n].values, row["u"].values)[0] for n in ("estimate", "u"))
    )


def describe(name: str, data: xr.Dataset, layer: int) -> tuple[str, ...]:
    row = data.ucanny.summary().sel(layer=layer)
    rates = (f"{100 * row[f'{kind}_rate'].item():.1f}%" for kind in ("open", "merged"))
    return name, figures(data, layer, "pixel_area"), figures(data, layer, "net_area"), *rates


def areas(results: Results) -> str:
    rows = [("Study", "pixel_area", "net_area", "Open", "Merged")]
    for name, data in results.items():
        for case in data.leaves if isinstance(data, xr.DataTree) else [data]:
            title = f"{name} {case.attrs.get('case', '')}".strip()
            if name.startswith("layers"):
                shapes = {"layers_five": "bcde", "layers_lost": "bc"}.get(name, "b")
                rows += [describe(f"{title}, {s}", case, layer_at(case, SHAPES[s])) for s in shapes]
            else:
                rows.append(describe(title, case, layer_at(case, RING) if "large" in name else 1))
    return table(rows)


def findings(results: Results) -> Iterator[str]:
    test = ucanny_hpc.compare(results["rectangle_random"], results["rectangle_lhs"], "pixel_area")
    tests = ("z", "p", "p_spread", "p_distribution", "p_equivalence")
    values = ", ".join(f"{name} = {significant(test[name].values, 2)[0]}" for name in tests)
    yield f"Random against LHS: {values}. {test.attrs['conclusion']}"

    for name in ("layers_five", "layers_lost"):
        yield f"{name}: {results[name].sizes['layer'] + 1} layers, with the background."
    data = results["layers_two_peaks"]
    b = data[["region_area", "status"]].sel(layer=layer_at(data, SHAPES["b"]))
    peaks = [b["region_area"].where(b["status"] == status).mean().item() for status in (1, 3)]
    yield "The region that holds b: {:.0f} pixels alone, {:.0f} merged with d.".format(*peaks)

    budget = results["rectangle_budget"].ucanny.budget("pixel_area").sel(layer=1)
    for group in ("noise", "thresholds"):
        own = budget.sel(group=group)
        yield (
            f"The rectangle's total indices for {group}: {own['total'].item():.3f} of the count's "
            f"variance, {own['failure_total'].item():.3f} of whether it closes."
        )


def draw_histograms(results: Results, file: Path) -> None:
    figure = Figure((13, 11.5), layout="constrained")
    axes = figure.subplots(3, 2).ravel()
    random, lhs = results["rectangle_random"], results["rectangle_lhs"]
    random.ucanny.plot_comparison(lhs, 1, "pixel_area", ax=axes[0])
    fixed, uncertain = results["layers_blur"].leaves
    panels = {
        "22: any thresholds": (results["layers_two_peaks"], SHAPES["b"], "region_area"),
        "23a: fixed blur": (fixed, SHAPES["b"], "pixel_area"),
        "23b: uncertain blur": (uncertain, SHAPES["b"], "pixel_area"),
        "27: rebinned": (results["large_rebinned"], RING, "pixel_area"),
        "27 at full size": (results["large_full"], RING, "pixel_area"),
    }
    for ax, (data, position, measure) in zip(axes[1:], panels.values(), strict=True):
        data.ucanny.plot_distribution(layer_at(data, position), measure, ax=ax)
    for ax, title in zip(axes, ["17 and 18", *panels], strict=True):
        ax.annotate(
            f"Figure {title}", (1, 1), (0, 22), "axes fraction", "offset points", ha="right"
        )
    figure.savefig(file, dpi=110)


def reproduce(folder: Path, **overrides: object) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    # Untimed, so that no study's time includes the compiling.
    ucanny_hpc.run(
        STUDIES / "layers_five.toml", folder / "layers_five.zarr", overwrite=True, quiet=True
    )
    results, times = run_studies(folder, sorted(STUDIES.glob("*.toml")), **overrides)
    draw_histograms(results, folder / "figures.png")
    text = "\n\n".join([areas(results), *findings(results), times]) + "\n"
    (folder / "results.md").write_text(text)
    return text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder; earlier results in it are replaced")
    print(reproduce(parser.parse_args().output), end="")
