"""A pytest plugin that takes the place of the CUDA driver.

numba-cuda compiles each kernel as it would for an H100, through PTX to machine code. The code that
it gave to NVIDIA's compiler is then also compiled for the host, and run one thread after another.
Unlike the simulator, this tries numba-cuda's own lowering and its passing of arguments.
"""

import contextlib
import ctypes
import functools
import itertools
import re
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import pytest
from numba import cuda
from numba.cuda import codegen, dispatcher
from numba.cuda.cudadrv import driver, nvvm

from ucanny_hpc.trials import runner
from ucanny_hpc.trials.gpu import launch, samples

CAPABILITY = (9, 0)
REGISTERS = [f"{name}.{axis}" for name in ("nctaid", "ntid", "ctaid", "tid") for axis in "xyz"]
# NVIDIA's maths library, by LLVM's names.
LIBRARY = {
    "fma": "fma",
    "ceil": "ceil",
    "copysign": "copysign",
    "rint": "rint",
    "sqrt": "sqrt",
    "floor": "floor",
    "fabs": "fabs",
    "fmax": "maxnum",
    "fmin": "minnum",
}


class Memory(np.ndarray):
    @property
    def __cuda_array_interface__(self):
        return self.__array_interface__

    def copy_to_host(self):
        return np.array(self)


def device_array(size, dtype):
    memory = np.full(size + 256, 0xA5, dtype)  # a GPU's is not cleared either
    return memory[-memory.ctypes.data % 256 :][:size].view(Memory)


def to_device(content):
    memory = device_array(len(content), content.dtype)
    memory[:] = content
    return memory


def host_name(match):
    return f'@"llvm.{LIBRARY[match[1]]}.{"f32" if match[2] else "f64"}"'


def for_host(text):
    text = re.sub(r"(?m)^target .*$", "", text).replace("llvm.nvvm.read.ptx.sreg.", "register.")
    module = llvm.parse_assembly(re.sub(r'@"__nv_(\w+?)(f?)"', host_name, text))
    return llvm.parse_assembly(
        str(module).replace("ptx_kernel", "").replace("alwaysinline", "nounwind")
    )


class HostKernel:
    def __init__(self, kernel):
        module = llvm.parse_assembly(
            "".join(
                f"@{name} = global i32 0\n"
                f"define i32 @register.{name}() {{ %v = load i32, ptr @{name} ret i32 %v }}\n"
                for name in REGISTERS
            )
        )
        for text in dict.fromkeys(kernel.library.llvm_strs):
            module.link_in(for_host(text))
        machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
        self.engine = llvm.create_mcjit_compiler(module, machine)
        self.engine.finalize_object()
        self.function = ctypes.CFUNCTYPE(None)(self.engine.get_function_address(kernel.entry_name))

    def run(self, values, grid, block):
        values = [ctypes.c_uint8(value) if isinstance(value, bool) else value for value in values]
        self.function.argtypes = list(map(type, values))
        # Backward, since no thread may count on those before it.
        for thread in itertools.product(*(range(n)[::-1] for n in (*grid, *block))):
            for name, value in zip(REGISTERS, (*grid, *block, *thread), strict=True):
                ctypes.c_int32.from_address(
                    self.engine.get_global_value_address(name)
                ).value = value
            self.function(*values)


on_host = functools.cache(HostKernel)


def verify(unit, verify=nvvm.CompilationUnit.verify):
    try:
        verify(unit)
    except Exception as error:
        raise AssertionError(unit.get_log()[:2000]) from error


def bind(kernel):
    ptx = kernel.library.get_asm_str()
    # Without a rounding mode, the assembler may fuse a product with a sum.
    assert not re.search(r"\b(mul|add|sub)\.f(32|64)|\.approx|\.ftz|div\.full", ptx)
    assert kernel.library.get_cubin().code


def run(kernel, arguments, grid, block, *_):
    values = []
    for given, argument in zip(kernel.argument_types, arguments, strict=True):
        kernel._prepare_args(given, argument, 0, [], values)
    on_host(kernel).run(values, grid, block)


@pytest.fixture(autouse=True)
def host_driver(monkeypatch):
    device = SimpleNamespace(compute_capability=CAPABILITY)
    memory = SimpleNamespace(deallocations=[], free=1e9)
    context = SimpleNamespace(memory_manager=memory, get_memory_info=lambda: memory)
    for owner, name, value in (
        (dispatcher, "get_current_device", lambda: device),
        (codegen.CUDACodeLibrary, "_ensure_cc", lambda *_: (*CAPABILITY, "a")),
        (codegen.JITCUDACodegen, "magic_tuple", lambda _: ("no driver", CAPABILITY)),
        (driver, "_to_core_stream", lambda stream: stream),
        (nvvm.CompilationUnit, "verify", verify),
        (dispatcher._Kernel, "bind", bind),
        (dispatcher._Kernel, "launch", run),
        (cuda, "current_context", lambda: context),
        (cuda, "device_array", device_array),
        (cuda, "to_device", to_device),
        (samples, "own_gpu", contextlib.nullcontext),
        (runner, "own_gpu", contextlib.nullcontext),
        (launch, "THREADS", 2),
        (launch, "ITEMS_PER_THREAD", 2501),
    ):
        monkeypatch.setattr(owner, name, value)
