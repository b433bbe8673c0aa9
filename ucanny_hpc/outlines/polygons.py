"""Many closed polygons in one array, and arithmetic on all of them at once."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

FEWEST_VERTICES = 24


@dataclass(frozen=True)
class Polygons:
    """Ring r has the vertices first[r] to first[r + 1]. Every ring has a positive signed area.

    An object has one ring or more: they lie together, with its holes last.
    """

    points: np.ndarray  # x + iy, in measured pixels, whose centres are at whole numbers
    first: np.ndarray
    owner: np.ndarray  # each ring's object, from 0
    hole: np.ndarray

    @classmethod
    def from_rings(
        cls, rings: Sequence[np.ndarray], owner: Sequence[int], hole: Sequence[bool]
    ) -> Self:
        """Take rings in any order, which may run either way round."""
        first = np.cumsum([0, *map(len, rings)])
        points = np.concatenate([np.zeros(0, complex), *rings])
        return cls(points, first, np.array(owner, np.int64), np.array(hole, bool)).in_order()

    def in_order(self) -> Self:
        """Sort the rings, and turn round those that run the wrong way."""
        index = np.arange(len(self.points))
        mirrored = (self.first[:-1] + self.first[1:] - 1)[self.ring] - index
        turned = self.moved_to(self.points[np.where(self.areas[self.ring] < 0, mirrored, index)])
        return turned.take(np.lexsort((self.hole, self.owner)))

    def vertices_of(self, rings: np.ndarray) -> np.ndarray:
        sizes = self.sizes[rings]
        return np.repeat(self.first[:-1][rings] - np.cumsum(sizes) + sizes, sizes) + np.arange(
            sizes.sum()
        )

    def take(self, rings: np.ndarray) -> Self:
        """Return some of the rings, given their numbers or a flag for each."""
        first = np.append(0, np.cumsum(self.sizes[rings]))
        points = self.points[self.vertices_of(rings)]
        return type(self)(points, first, self.owner[rings], self.hole[rings])

    def followed_by(self, other: Self) -> Self:
        return type(self)(
            np.append(self.points, other.points),
            np.append(self.first[:-1], self.first[-1] + other.first),
            np.append(self.owner, other.owner),
            np.append(self.hole, other.hole),
        )

    def moved_to(self, points: np.ndarray) -> Self:
        moved = replace(self, points=points)
        known = vars(self).keys() & {"sizes", "ring", "following", "preceding"}
        vars(moved).update({name: vars(self)[name] for name in known})
        return moved

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.first)

    @functools.cached_property
    def ring(self) -> np.ndarray:
        """Each vertex's ring."""
        return np.repeat(np.arange(len(self.owner)), self.sizes)

    @functools.cached_property
    def following(self) -> np.ndarray:
        following = np.arange(1, len(self.points) + 1)
        following[self.first[1:] - 1] = self.first[:-1]
        return following

    @functools.cached_property
    def preceding(self) -> np.ndarray:
        preceding = np.arange(-1, len(self.points) - 1)
        preceding[self.first[:-1]] = self.first[1:] - 1
        return preceding

    @functools.cached_property
    def sides(self) -> np.ndarray:
        """The way from each vertex to the next."""
        return self.points[self.following] - self.points

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        return self.total(np.abs(self.sides))

    @functools.cached_property
    def spacing(self) -> np.ndarray:
        return np.maximum(self.lengths / self.sizes, 1e-3)

    @functools.cached_property
    def areas(self) -> np.ndarray:
        return self.total((self.points.real + self.sides.real / 2) * self.sides.imag)

    @functools.cached_property
    def normals(self) -> np.ndarray:
        """Outward, and of unit length."""
        chord = self.sides + self.sides[self.preceding]
        return -1j * chord / np.maximum(np.abs(chord), 1e-12)

    @functools.cached_property
    def curvatures(self) -> np.ndarray:
        """Positive where the ring is convex."""
        turn = np.angle(self.sides * self.sides[self.preceding].conj())
        return turn / self.spacing[self.ring]

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum over each ring's vertices."""
        if not len(values):
            return np.zeros((0, *values.shape[1:]))
        return np.add.reduceat(values, self.first[:-1], dtype=np.result_type(values, float))

    def mean(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Average over each ring's vertices. A ring with no weight gets 0."""
        if weights is None:
            return self.total(values) / self.sizes
        return self.total(values * weights) / np.maximum(self.total(weights), 1e-300)

    def median(self, values: np.ndarray) -> np.ndarray:
        return values[np.lexsort((values, self.ring))[self.first[:-1] + self.sizes // 2]]

    def of_objects(self, values: np.ndarray, count: int) -> np.ndarray:
        """Sum over each object's outer rings."""
        return np.bincount(self.owner[~self.hole], values[~self.hole], count)

    def smooth(self, values: np.ndarray, width: np.ndarray | float) -> np.ndarray:
        """Smooth values round each ring, with weights whose SD is `width` pixels."""
        from ucanny_hpc.outlines.smoothing import REACH_PER_SD, smooth_rings

        if np.iscomplexobj(values):
            return self.smooth(values.real, width) + 1j * self.smooth(values.imag, width)
        return smooth_rings(values, self.first, REACH_PER_SD * width / self.spacing)

    def smoothed(self, width: np.ndarray | float) -> Self:
        """Smooth the rings, and add the smoothed remainder so that they do not shrink."""
        centres = self.mean(self.points)[self.ring]
        once = centres + self.smooth(self.points - centres, width)
        return self.moved_to(once + self.smooth(self.points - once, width))

    def grown(self, distance: np.ndarray) -> Self:
        """Move each vertex outward by its own distance."""
        return self.moved_to(self.points + distance * self.normals)

    def resized(self, areas: np.ndarray) -> Self:
        """Move all of a ring's vertices by one distance, so that it has the given area."""
        unit = np.ones(len(self.points))
        plus, minus = self.grown(unit).areas, self.grown(-unit).areas
        slope, bend = (plus - minus) / 2, (plus + minus) / 2 - self.areas
        change = areas - self.areas
        root = np.sqrt(np.maximum(slope**2 + 4 * bend * change, 0))
        return self.grown((2 * change / np.maximum(slope + root, 1e-9))[self.ring])

    def resampled(self, spacing: float) -> Self:
        """Return evenly spaced vertices. Few counts occur, so that rings can be stacked."""
        wanted = np.maximum(self.lengths / spacing, FEWEST_VERTICES)
        rung = 2 ** (np.floor(np.log2(wanted)) - 3)
        sizes = (np.round(wanted / rung) * rung).astype(np.int64)
        even = replace(
            self, points=np.zeros(sizes.sum(), complex), first=np.append(0, sizes.cumsum())
        )
        along = np.append(0, np.cumsum(np.abs(self.sides) + 1e-9))
        start, length = along[self.first[:-1]], np.diff(along[self.first])
        within = np.arange(sizes.sum()) - even.first[even.ring]
        target = start[even.ring] + (within + 0.5) * (length / sizes)[even.ring]
        side = np.searchsorted(along, target) - 1
        share = (target - along[side]) / (along[side + 1] - along[side])
        return even.moved_to(self.points[side] + share * self.sides[side])

    def stacks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the rings of each size, with their vertices' numbers as (ring, vertex)."""
        groups = (np.flatnonzero(self.sizes == size) for size in np.unique(self.sizes))
        return [(rings, self.vertices_of(rings).reshape(len(rings), -1)) for rings in groups]

    def nearest_known(self, known: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the known vertex before each and after it, and its share of the way between.

        In a ring that has none, both are the vertex itself.
        """
        index, count = np.arange(len(known)), len(known)
        start, stop = self.first[:-1][self.ring], self.first[1:][self.ring]
        before = np.maximum.accumulate(np.where(known, index, -1))
        after = np.minimum.accumulate(np.where(known, index, count)[::-1])[::-1]
        before = np.where(before >= start, before, before[stop - 1])
        after = np.where(after < stop, after, after[start])
        before, after = (np.where(before >= start, end, index) for end in (before, after))
        back, on = (index - before) % (stop - start), (after - index) % (stop - start)
        return before, after, back / np.maximum(back + on, 1)

    def bridge(self, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Interpolate the known values round each ring. A ring that has none gets 0."""
        if known.all():
            return values
        (before, after, share), values = self.nearest_known(known), np.where(known, values, 0)
        return values[before] + share * (values[after] - values[before])
