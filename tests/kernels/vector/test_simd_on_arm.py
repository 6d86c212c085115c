"""The self-test of the vector operations, compiled for ARM and run under qemu-user."""

import re
import shutil
import subprocess

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from numba.core.codegen import JITCPUCodegen

from topicmill_kernels.vector import self_test

TRIPLE, TOOLS = "aarch64-unknown-linux-gnu", "aarch64-linux-gnu-"
# With no C library: read the four arrays from standard input, run the cases, and write them out.
START = """
    .global _start
_start:
    mov x8, 63          // read
    mov x0, 0
    bl transfer
    ldr x0, =memory + {0}
    ldr x1, =memory + {1}
    ldr x2, =memory + {2}
    ldr x3, =memory + {3}
    bl every_case
    mov x8, 64          // write
    mov x0, 1
    bl transfer
    mov x8, 93          // exit
    mov x0, 0
    svc 0
transfer:
    ldr x1, =memory
    ldr x2, ={4}
    svc 0
    ret
    .lcomm memory, {4}
"""

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("qemu-aarch64", f"{TOOLS}as", f"{TOOLS}ld"))),
    reason="qemu-user or binutils for AArch64 is not installed",
)


@pytest.fixture(scope="module")
def every_case():
    """A C function that takes the arrays' addresses."""
    shapes = []
    self_test.wrong_operations(lambda *arrays: shapes.extend(array.shape for array in arrays))
    (a, b, c, d), probe = shapes, numba.njit(self_test.probe.py_func, error_model="numpy")

    def function(floats, wholes, out, whole_out):
        for i in range(a[0]):
            inputs = numba.carray(floats, a)[i], numba.carray(wholes, b)[i]
            probe(*inputs, numba.carray(out, c)[i], numba.carray(whole_out, d)[i])

    signature = numba.void(*map(numba.types.CPointer, [numba.float32, numba.int32] * 2))
    with pytest.MonkeyPatch.context() as patch:  # `simd` asks which processor it is writing for
        patch.setattr(JITCPUCodegen, "magic_tuple", lambda _: (TRIPLE, "generic", "+neon,+sve"))
        return numba.cfunc(signature, error_model="numpy")(function)


def compiled_for(processor, function):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(
        processor, opt=3, codemodel="small"
    )
    module = llvm.parse_assembly(re.sub(r"(?m)^target .*", "", function.inspect_llvm()))
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    module.get_function(function.native_name).name = "every_case"
    for other in module.functions:  # so that numba's way back to Python is dropped as unused
        if not other.is_declaration and other.name != "every_case":
            other.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


@pytest.mark.parametrize(
    ("processor", "emulated"),
    [
        ("generic", "cortex-a53"),
        ("neoverse-n1", "neoverse-n1"),  # NEON only: Graviton 2, Ampere Altra
        ("neoverse-v1", "max,sve256=on"),  # SVE: Graviton 3
        ("neoverse-v2", "max,sve128=on"),  # SVE 2: Graviton 4, Grace
        ("a64fx", "a64fx"),
    ],
)
def test_every_operation_agrees_with_numpy(every_case, tmp_path, processor, emulated):
    def run(*arrays):
        starts = np.cumsum([0, *(array.nbytes for array in arrays)])
        (tmp_path / "probe.o").write_bytes(compiled_for(processor, every_case))
        (tmp_path / "start.s").write_text(START.format(*starts))
        (tmp_path / "in").write_bytes(b"".join(array.tobytes() for array in arrays))
        steps = (
            f"{TOOLS}as start.s -o start.o",
            f"{TOOLS}ld start.o probe.o -o probe",
            f"qemu-aarch64 -cpu {emulated} probe <in >out",
        )
        subprocess.run(" && ".join(steps), shell=True, cwd=tmp_path, check=True)
        written = (tmp_path / "out").read_bytes()
        for array, start in zip(arrays, starts, strict=False):
            array.flat = np.frombuffer(written, array.dtype, array.size, start)

    assert self_test.wrong_operations(run) == []
