# lit provides `config` and `lit_config`.
# ruff: noqa: F821
import os

import lit.formats

build = lit_config.params["build"]

config.name = "sdfuse"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(build, "tests", "lit")
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(build, "bin"), lit_config.params["llvm_tools"], os.environ["PATH"]]
)
