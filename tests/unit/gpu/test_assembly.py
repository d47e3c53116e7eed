"""NVIDIA's assembler must accept every kernel, and keep all its values in registers.

The emulator supplies the kernels: it writes each module that it loads to SDFUSE_EMULATOR_KEEP.
"""

import os
import re
import subprocess
from dataclasses import replace
from importlib.metadata import files
from pathlib import Path

import pytest

from race.cases import GPU_ONLY, RACED, Row
from race.on_sdfuse import build
from race.on_sdfuse_variants import build_dynamic

ARCHITECTURES = ["sm_80", "sm_90"]
# ptxas slows down on larger ones.
KERNELS_PER_MODULE = 100
[PTXAS] = (file.locate() for file in files("nvidia-cuda-nvcc") if file.name == "ptxas")


def merge(modules):
    """Modules with each distinct kernel once, since starting ptxas takes longer than most do."""
    kernels, constants = {}, {}
    for module in modules:
        head, *bodies = module.split(".visible .entry ")
        names = {}
        for line, name in re.findall(r"^(\.global .* (constant\d+)\[.*)$", head, re.MULTILINE):
            names[name] = constants.setdefault(line.replace(name, "@"), f"table{len(constants)}")
        for body in bodies:
            body = re.sub(r"//.*", "", body).strip()
            body = re.sub(r"constant\d+", lambda match, names=names: names[match[0]], body)
            kernels[re.sub(r"kernel\d+|(?<=__BB)\d+", "@", body)] = None
    # A module that uses wgmma names sm_90a, which sorts last.
    header = max(re.findall(r"\.(?:version|target|address_size) .*", each) for each in modules)
    header.append(".extern .shared .align 1024 .b8 shared_memory[];")
    header += (line.replace("@", name) for line, name in constants.items())
    entries = [
        ".visible .entry " + re.sub(r"@(?![%!])", f"kernel{number}", kernel)
        for number, kernel in enumerate(kernels)
    ]
    starts = range(0, len(entries), KERNELS_PER_MODULE)
    return ["\n".join(header + entries[start : start + KERNELS_PER_MODULE]) for start in starts]


def kernels_that_spill(modules, architecture, folder):
    """Each as the file that holds it, and its name there."""
    assert modules
    spills = []
    for number, ptx in enumerate(modules):
        (source := folder / f"{architecture}-{number}.ptx").write_text(ptx)
        suffix = "a" if ".target sm_90a" in ptx else ""
        command = [PTXAS, "-v", f"--gpu-name={architecture}{suffix}", "-o", os.devnull, source]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stderr[-2000:]
        assert not re.findall(".*(?:warning|Performance Loss).*", run.stderr)
        frames = re.findall(r"properties for (kernel\d+)\s+(\d+) bytes stack frame", run.stderr)
        assert len(frames) == ptx.count(".entry")
        spills += (f"{source}: {name}" for name, size in frames if size != "0")
    return spills


def kept_in(folder):
    return [path.read_text() for path in sorted(Path(folder).glob("*.ptx"))]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_kernels_that_other_tests_ran(architecture, tmp_path):
    """CTest first runs the op table and the schedules, as an sm_90. An sm_80 lacks only wgmma."""
    modules = kept_in(os.environ["SDFUSE_EMULATOR_KEEP"])
    if architecture == "sm_80":
        modules = [text.replace("sm_90", "sm_80") for text in modules if "wgmma" not in text]
    assert kernels_that_spill(merge(modules), architecture, tmp_path) == []


def test_the_race(tmp_path, monkeypatch):
    for name, family in (RACED | GPU_ONLY).items():
        for shape in family.shapes:
            case = Row(name, shape).draw()
            for architecture in ARCHITECTURES:
                (folder := tmp_path / architecture).mkdir(exist_ok=True)
                monkeypatch.setenv("SDFUSE_EMULATOR_KEEP", str(folder))
                for compile_case in build, build_dynamic:
                    compile_case(replace(case, target=f"cuda:{architecture}"))
    for architecture in ARCHITECTURES:
        merged = merge(kept_in(tmp_path / architecture))
        assert kernels_that_spill(merged, architecture, tmp_path) == []


def test_a_spill_is_noticed(tmp_path):
    values = range(80)
    loads = (f"ld.volatile.global.b32 %r{i}, [%rd0+{4 * i}];" for i in values)
    stores = (f"st.volatile.global.b32 [%rd0+{4 * i}], %r{i};" for i in reversed(values))
    ptx = f""".version 7.0
        .target sm_80
        .address_size 64
        .visible .entry kernel0(.param .u64 address) .maxntid 1024 {{
          .reg .b32 %r<{len(values)}>; .reg .b64 %rd0;
          ld.param.b64 %rd0, [address]; {" ".join(loads)} {" ".join(stores)}
        }}"""
    assert kernels_that_spill([ptx], "sm_80", tmp_path) == [f"{tmp_path}/sm_80-0.ptx: kernel0"]
