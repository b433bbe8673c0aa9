"""`data.ucanny`, on the Dataset of a study and on the DataTree of a sweep."""

from functools import partial

import xarray as xr

from ucanny_hpc.analysis.summary import summarise, summarise_population
from ucanny_hpc.analysis.sweeps import tabulate


class Summaries:
    def __init__(self, results: xr.Dataset | xr.DataTree) -> None:
        self._results = results

    def summary(
        self, measure: str = "area", *, coverage: float = 0.95, interval: str = "symmetric"
    ) -> xr.Dataset:
        """Each layer's estimate, u, interval, detection rate, flags and Monte Carlo errors.

        `measure` is area, net_area, diameter, pixel_area or region_area, and `interval` is
        symmetric or shortest. A sweep's rows begin with the case and its swept settings.
        """
        return tabulate(
            self._results, partial(summarise, measure=measure, coverage=coverage, interval=interval)
        )

    def population(self, *, coverage: float = 0.95, interval: str = "symmetric") -> xr.Dataset:
        """The objects' count, total area, mean diameter, D10, D50 and D90, with uncertainties."""
        return tabulate(
            self._results, partial(summarise_population, coverage=coverage, interval=interval)
        )


@xr.register_dataset_accessor("ucanny")
class StudyAccessor(Summaries):
    pass


@xr.register_datatree_accessor("ucanny")
class SweepAccessor(Summaries):
    pass
