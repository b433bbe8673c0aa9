"""The kernels' nested tuples of arrays in a GPU's memory: one copy for all samples, or one each.

A launch is given plain numbers: each array is replaced by its address and shape. A thread turns
these back into the arrays of its own sample, and so can call the CPU's kernels as they are.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np
from numba import cuda
from numba.core import cgutils, types

from ucanny_hpc.compiled.jit import entry, intrinsic
from ucanny_hpc.compiled.vector_type import on_gpu
from ucanny_hpc.trials.gpu.launch import SIMULATED, Share, launch

Tree = TypeVar("Tree")

_ALIGNMENT = 256
_GLOBAL_MEMORY = 1  # its address space, which is quicker to reach than one that is not known


class _Place(NamedTuple):
    address: int  # of the first copy
    spacing: int  # bytes to the next
    shape: tuple[int, ...]


@functools.cache
def _place_type(dtype: np.dtype) -> Any:
    """numba tells tuples apart by their class, so that can carry the type of the values."""
    name = f"Place_{dtype.name}_{'_'.join(dtype.names or ())}"
    # Under a name in this module, the compile cache finds the same class again.
    globals()[name] = type(name, (_Place,), {"element": numba.from_dtype(dtype)})
    return globals()[name]


def _arrays(tree: Any) -> Iterator[np.ndarray]:
    if isinstance(tree, np.ndarray):
        yield tree
    elif isinstance(tree, tuple):
        for branch in tree:
            yield from _arrays(branch)


def _with_arrays(tree: Any, replace: Callable[[np.ndarray], Any]) -> Any:
    if isinstance(tree, np.ndarray):
        return replace(tree)
    if isinstance(tree, tuple):
        return getattr(tree, "_make", tuple)(_with_arrays(branch, replace) for branch in tree)
    return tree


def _owner(array: np.ndarray) -> np.ndarray:
    return array.base if isinstance(array.base, np.ndarray) else array


class Layout:
    """Where a tree's arrays lie in one stretch of memory.

    All that a view looks into goes with it, since kernels read a little past some arrays' ends.
    """

    def __init__(self, tree: Any) -> None:
        self._owners: dict[int, tuple[np.ndarray, int]] = {}
        self.size = 0
        for owner in map(_owner, _arrays(tree)):
            if id(owner) not in self._owners:
                start = self.size + owner.ctypes.data % 64
                self._owners[id(owner)] = owner, start
                self.size = ((start + owner.nbytes) // _ALIGNMENT + 1) * _ALIGNMENT

    def offset(self, array: np.ndarray) -> int:
        assert array.flags.c_contiguous
        owner, start = self._owners[id(_owner(array))]
        return start + array.ctypes.data - owner.ctypes.data

    def packed(self) -> np.ndarray:
        content = np.zeros(self.size, np.uint8)
        for owner, start in self._owners.values():
            content[start : start + owner.nbytes] = owner.ravel("K").view(np.uint8)
        return content


class Arena:
    """One copy of a tree with its values, or else so many `copies` that hold zeros."""

    def __init__(self, tree: Any, copies: int = 0) -> None:
        self._layout = layout = Layout(tree)
        self._spacing = layout.size if copies > 1 else 0
        if copies:
            self._memory = cuda.device_array(copies * layout.size, np.uint8)
        else:
            self._memory = cuda.to_device(layout.packed())
        interface = "__array_interface__" if SIMULATED else "__cuda_array_interface__"
        self._address = getattr(self._memory, interface)["data"][0]
        if copies:
            words = layout.size // 8
            whole = _place_type(np.dtype(np.int64))(self._address, self._spacing, (words,))
            launch(clear, whole, copies, words)

    def place(self, tree: Tree) -> Tree:
        """Return any part of the tree as a launch takes it."""

        def replace(array: np.ndarray) -> Any:
            address = self._address + self._layout.offset(array)
            return _place_type(array.dtype)(address, self._spacing, array.shape)

        return _with_arrays(tree, replace)

    def fetch(self, array: np.ndarray, copy: int = 0) -> np.ndarray:
        """Return the device's values of one of the tree's arrays, or of its beginning."""
        start = copy * self._spacing + self._layout.offset(array)
        if not array.size:
            return array
        content = self._memory[start : start + array.nbytes].copy_to_host()
        return content.view(array.dtype).reshape(array.shape)


def _is_tuple(given: Any) -> bool:
    return isinstance(given, types.BaseTuple)


def _is_place(given: Any) -> bool:
    return issubclass(getattr(given, "instance_class", object), _Place)


def _own_type(given: Any) -> Any:
    if _is_place(given):
        return types.Array(given.instance_class.element, len(given[2]), "C")
    if not _is_tuple(given):
        return given
    branches = [_own_type(branch) for branch in given]
    return types.BaseTuple.from_types(branches, getattr(given, "instance_class", None))


def _own_value(context: Any, builder: Any, given: Any, value: Any, copy: Any) -> Any:
    if not _is_tuple(given):
        return value
    own, parts = _own_type(given), cgutils.unpack_tuple(builder, value, len(given))
    if not _is_place(given):
        branches = [
            _own_value(context, builder, given[k], part, copy) for k, part in enumerate(parts)
        ]
        return context.make_tuple(builder, own, branches)
    (address, spacing, shape), array = parts, context.make_array(own)(context, builder)
    pointer = array.data.type
    space = pointer.pointee.as_pointer(_GLOBAL_MEMORY) if on_gpu(builder) else pointer
    data = builder.inttoptr(builder.add(address, builder.mul(copy, spacing)), space)
    array.data = builder.addrspacecast(data, pointer) if on_gpu(builder) else data
    array.itemsize = itemsize = copy.type(context.get_abi_sizeof(pointer.pointee))
    strides: list[Any] = []
    size = copy.type(1)
    for extent in reversed(cgutils.unpack_tuple(builder, shape)):
        strides.insert(0, builder.mul(size, itemsize))
        size = builder.mul(size, extent)
    array.shape, array.strides, array.nitems = shape, cgutils.pack_array(builder, strides), size
    return array._getvalue()


@intrinsic
def own_copy(typing: Any, placed: Any, copy: Any) -> Any:
    """The tree with its arrays again: those of one copy, and those that all share."""
    return _own_type(placed)(placed, types.int64), lambda context, builder, _, values: _own_value(
        context, builder, placed, *values
    )


@entry
def clear(placed: Any, share: Share) -> None:
    """Set a one-dimensional array to zero."""
    words = own_copy(placed, share.sample)
    for word in range(share.first, len(words), share.step):
        words[word] = 0
