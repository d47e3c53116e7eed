"""Each #include stays within what the tables of docs/architecture.md allow its folder."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LLVM = ("llvm/", "llvm-c/", "mlir/")
PUBLIC_API = "jit/include/"
SOURCES = {".c", ".cpp", ".h", ".in", ".td"}


def read_tables():
    """The prefixes of the paths that each folder may include. A subfolder names its siblings."""
    page = (ROOT / "docs/architecture.md").read_text()
    section = page.split("## Folders")[1].split("\n## ")[0]
    allowed = {}
    for folder, cell in re.findall(r"^\| `(\S+/)` \|.*\|(.*)\|$", section, re.MULTILINE):
        phrases = {
            "MLIR": LLVM,
            "the public API": [PUBLIC_API],
            "all above": [*LLVM, *allowed],
            "all": [""],
            "none": [],
        }
        parent = "".join(re.findall(r"^(.*/).", folder))
        allowed[folder] = {folder}
        for entry in cell.strip().split(", "):
            if entry.startswith("`"):
                used = parent + entry.strip("`") + "/"
                allowed[folder] |= allowed[used]
            else:
                allowed[folder] |= set(phrases[entry])
    return allowed


ALLOWED = read_tables()
TOP_FOLDERS = [folder for folder in ALLOWED if folder.count("/") == 1]


def folders_of(path):
    """The rows that cover a path, the outermost first."""
    return [folder for folder in ALLOWED if path.startswith(folder)]


def may_include(source, header):
    if header.startswith("sdfuse/"):
        header = PUBLIC_API + header
    if not header.startswith((*LLVM, *TOP_FOLDERS)):
        return True
    if source.startswith(PUBLIC_API):
        return header.startswith(PUBLIC_API)
    own, other = folders_of(source), folders_of(header)
    between_siblings = len(own) > 1 and len(other) > 1 and own[0] == other[0]
    return header.startswith(tuple(ALLOWED[own[-1] if between_siblings else own[0]]))


@pytest.mark.parametrize("folder", TOP_FOLDERS)
def test_a_folder_includes_only_what_it_may(folder):
    includes = [
        (str(file.relative_to(ROOT)), header)
        for file in (ROOT / folder).rglob("*")
        if file.suffix in SOURCES
        for header in re.findall(r'^#?include ["<](.+)[">]', file.read_text(), re.MULTILINE)
    ]
    assert includes
    assert [pair for pair in includes if not may_include(*pair)] == []


def test_each_folder_of_lowering_has_a_row():
    folders = {f"lowering/{each.name}/" for each in (ROOT / "lowering").iterdir() if each.is_dir()}
    assert folders == {folder for folder in ALLOWED if re.fullmatch("lowering/.+", folder)}


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("dialect/Folds.cpp", "ops/Tensor.h"),
        ("ops/onnx/Node.cpp", "lowering/Passes.h"),
        ("lowering/Pipelines.cpp", "sdfuse/Graph.h"),
        ("lowering/fusion/Fuse.cpp", "lowering/cpu/Target.h"),
        ("lowering/gpu/Launch.h", "lowering/cpu/Ops.h"),
        ("jit/include/sdfuse/Graph.h", "mlir/IR/Value.h"),
        ("bindings/python/Module.cpp", "jit/support/Fail.h"),
        ("bindings/python/Module.cpp", "llvm/ADT/StringRef.h"),
    ],
)
def test_a_stray_include_is_caught(source, header):
    assert not may_include(source, header)
