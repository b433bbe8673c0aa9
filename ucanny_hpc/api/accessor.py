"""`data.ucanny`, on the Dataset of a study and on the DataTree of a sweep.

What needs matplotlib or SciPy is imported when called: they take longer to load than a summary.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.outlines.table import POPULATION
from ucanny_hpc.results.correlation import correlation
from ucanny_hpc.results.overview import ALL, summarise_all
from ucanny_hpc.results.population import summarise_population
from ucanny_hpc.results.summary import summarise
from ucanny_hpc.results.sweeps import is_sweep, one_case, tabulate

if TYPE_CHECKING:
    import os

    from matplotlib.axes import Axes

    from ucanny_hpc.display.plots.sizes import Curves


@xr.register_dataset_accessor("ucanny")
@xr.register_datatree_accessor("ucanny")
class Accessor:
    """Summaries and plots of a store, over the samples that are done.

    The methods share these parameters:
        measure: "area", "diameter", "feret_max" or another in docs/objects.md.
        coverage: The intervals' probability.
        interval: "symmetric" or "shortest".
        layer: An object's id. By default it is the one with the largest area.
        ax: The matplotlib axes to draw on, which are returned. By default they are new.
    """

    def __init__(self, results: xr.Dataset | xr.DataTree) -> None:
        self._results = results

    @property
    def _study(self) -> xr.Dataset:
        return one_case(self._results)

    def summary(
        self, measure: str = "area", *, coverage: float = 0.95, interval: str = "symmetric"
    ) -> xr.Dataset:
        """Each layer's estimate, u, interval, detection rate, flags and Monte Carlo errors.

        `interval` is symmetric or shortest. A sweep's rows begin with the swept settings. The
        measure "all" gives the columns M, u_M, M_lower and M_upper for each measure M.
        """
        of_one = summarise_all if measure == ALL else partial(summarise, measure=measure)
        return tabulate(self._results, partial(of_one, coverage=coverage, interval=interval))

    def population(self, *, coverage: float = 0.95, interval: str = "symmetric") -> xr.Dataset:
        """The objects' count, total area, mean diameter, D10, D50 and D90, with uncertainties."""
        return tabulate(
            self._results, partial(summarise_population, coverage=coverage, interval=interval)
        )

    def sizes(self, measure: str = "diameter", **options: Any) -> xr.Dataset:
        """The size distribution of all images together, as `ucanny_hpc.sizes` gives it."""
        from ucanny_hpc.api.sizing import sizes

        return sizes(self._results, measure=measure, **options)

    def budget(self, measure: str = "area", *, coverage: float = 0.95) -> xr.Dataset:
        """Sobol' indices of each layer and group of inputs, from a store that `budget` made."""
        from ucanny_hpc.results.budget import budget

        return budget(self._results, measure, coverage)

    def correlation(self, measure: str = "area") -> xr.DataArray:
        """The correlation of each pair of layers, over the samples that gave both a value."""
        return correlation(self._study, measure)

    def edge_probability(self) -> xr.DataArray:
        """How often each pixel lies on an edge, in the samples that kept their labels."""
        from ucanny_hpc.results.probability import edge_probability

        return edge_probability(self._study)

    def layer_probability(self, layer: int | None = None) -> xr.DataArray:
        """How often each pixel counts towards this layer's `pixel_area`, or else any layer's."""
        from ucanny_hpc.results.probability import layer_probability

        return layer_probability(self._study, layer)

    def report(
        self,
        path: str | os.PathLike[str],
        measure: str = "area",
        *,
        coverage: float = 0.95,
        interval: str = "symmetric",
    ) -> None:
        """Write the report to `path`, as one HTML file that loads nothing else."""
        from ucanny_hpc.display.report.page import write_report

        write_report(self._results, path, measure, coverage, interval)

    def plot_distribution(
        self,
        layer: int | None = None,
        measure: str = "area",
        *,
        coverage: float = 0.95,
        interval: str = "symmetric",
        ax: Axes | None = None,
    ) -> Axes:
        """A layer's histogram and interval, with any merged samples shown apart."""
        from ucanny_hpc.display.plots.distributions import plot_distribution

        return plot_distribution(self._study, layer, measure, coverage, interval, ax)

    def plot_comparison(
        self,
        other: xr.Dataset | xr.DataTree,
        layer: int | None = None,
        measure: str = "area",
        *,
        ax: Axes | None = None,
    ) -> Axes:
        """The other run's distribution over this one's: random over Latin hypercube, say."""
        from ucanny_hpc.display.plots.distributions import plot_comparison

        return plot_comparison(self._study, one_case(other), layer, measure, ax)

    def plot_sizes(
        self, measure: str = "diameter", *, ax: Axes | None = None, **options: Any
    ) -> Axes:
        """The histogram of `sizes`, with D10, D50 and D90. It takes weight, keep, review and by."""
        from ucanny_hpc.display.plots.sizes import plot_histogram

        return plot_histogram(self._curves(measure, **options), ax)

    def plot_cumulative(
        self, measure: str = "diameter", *, ax: Axes | None = None, **options: Any
    ) -> Axes:
        """The share below each size, with its band. It takes the options of `plot_sizes`."""
        from ucanny_hpc.display.plots.sizes import plot_cumulative

        return plot_cumulative(self._curves(measure, **options), ax)

    def _curves(self, measure: str, coverage: float = 0.95, **options: Any) -> Curves:
        from ucanny_hpc.display.plots.sizes import Curves
        from ucanny_hpc.results.pooling import pool_objects

        return Curves(pool_objects([self._results], measure, **options), coverage)

    def plot_outlines(
        self, measure: str = "area", *, numbers: bool | None = None, ax: Axes | None = None
    ) -> Axes:
        """The image with outlines coloured by relative u, and numbered unless there are many."""
        from ucanny_hpc.display.plots.maps import plot_outlines

        return plot_outlines(self._study, measure, numbers, ax)

    def plot_edge_probability(self, *, ax: Axes | None = None) -> Axes:
        """A map of `edge_probability`."""
        from ucanny_hpc.display.plots.maps import plot_probability

        return plot_probability(self.edge_probability(), ax)

    def plot_layer_probability(self, layer: int | None = None, *, ax: Axes | None = None) -> Axes:
        """A map of `layer_probability`."""
        from ucanny_hpc.display.plots.maps import plot_probability

        return plot_probability(self.layer_probability(layer), ax)

    def plot_correlation(self, measure: str = "area", *, ax: Axes | None = None) -> Axes:
        """The matrix of `correlation`, for the layers that vary."""
        from ucanny_hpc.display.plots.maps import plot_correlation

        return plot_correlation(self.correlation(measure), ax)

    def plot_budget(self, measure: str = "area", *, ax: Axes | None = None) -> Axes:
        """Each layer's first-order shares, stacked."""
        from ucanny_hpc.display.plots.budget import plot_budget

        return plot_budget(Accessor(self._study).budget(measure), ax)

    def plot_convergence(
        self, layer: int | None = None, measure: str = "area", *, ax: Axes | None = None
    ) -> Axes:
        """A layer's estimate and interval as samples accumulate, with their Monte Carlo errors."""
        from ucanny_hpc.display.plots.trends import plot_convergence

        return plot_convergence(self._study, layer, measure, ax)

    def plot_sweep(
        self,
        setting: str | None = None,
        *,
        layer: int | None = None,
        measure: str = "area",
        quantity: str = "mean_diameter",
        ax: Axes | None = None,
    ) -> Axes:
        """A result against a swept setting, by default the first.

        The result is the `measure` of the object whose `sweep_layer` is `layer` or, with no layer,
        a `quantity` of the population.
        """
        from ucanny_hpc.display.plots.trends import plot_sweep

        if not is_sweep(self._results):
            raise InputError("This is one study. Open a whole sweep to plot across it.")
        if layer is None:
            table = self.population()
            rows = table.isel(row=table["quantity"] == quantity)
            problem = f"There is no quantity {quantity!r}. Choose from {', '.join(POPULATION)}."
            title, name = (
                "The population across the sweep",
                POPULATION[quantity].title if rows.sizes["row"] else "",
            )
        else:
            table = self.summary(measure)
            rows = table.isel(row=table["sweep_layer"] == layer)
            problem = f"No case has an object whose sweep_layer is {layer}."
            title, name = f"Layer {layer} across the sweep", table.attrs["title"]
        if not rows.sizes["row"]:
            raise InputError(problem)
        return plot_sweep(rows, setting, title, name, ax)
