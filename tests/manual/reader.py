"""Follows a page of the manual as a reader would. docs/testing.md has the rules for its blocks."""

import contextlib
import doctest
import io
import os
import re
import subprocess
from pathlib import Path

from pages import ROOT

BUILD = Path(os.environ["SDFUSE_BUILD"])

# Any other command may install something or take minutes, so its block must say that it is long.
QUICK_COMMAND = re.compile(r"(build/bin/)?sdfuse(-opt)? |cc |\./\w+")


class Rotten(AssertionError):
    """A block that does not do what its page says."""


def run(*command, stdin=""):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode != 0:
        raise Rotten(f"{command[0]} ended with {done.returncode}:\n{done.stderr}")
    return done.stdout


def words_of(text):
    """Leaves out comments, and the names of MLIR's values, which an excerpt may choose."""
    return re.findall(r"\w+(?:\.\w+)*", re.sub(r"//.*|%\w+(:\d+)?", "", text))


def check_excerpt(code, source):
    """Each statement must be a line of `source`, with some words left out."""
    lines = [words_of(line) for line in source.splitlines()]
    for statement in re.split(r"\n|;|\{ ", code):
        wanted = words_of(statement)
        if not any(all(word in line for word in wanted) for line in map(iter, lines)):
            raise Rotten(f"the source has nothing like '{statement.strip()}'")


def check_script(code):
    run("bash", "-n", stdin=code)
    for path in re.findall(r"(?<![\w/.-])(?:bindings|docs|tests|tools)/[\w./-]+", code):
        if not (ROOT / path).exists():
            raise Rotten(f"there is no {path}")


class Reader:
    """Works in the current folder. The Python blocks of a page share their variables."""

    def __init__(self):
        self.variables = {}
        self.output = None
        self.unused_files = set()

    def follow(self, page):
        for block in page.blocks():
            try:
                self.output = self.take(block)
            except Exception as error:
                error.add_note(f"in the block at {block.place}")
                raise
        if self.unused_files:
            raise Rotten(f"no command uses {', '.join(self.unused_files)}")

    def take(self, block):
        """Returns what the block prints, or None if it is not run."""
        code, marks = block.code, block.marks
        match block.language, sorted(marks):
            case "python", []:
                with contextlib.redirect_stdout(io.StringIO()) as printed:
                    exec(compile(code, block.place, "exec"), self.variables)
                return printed.getvalue()
            case "sh", []:
                return self.run_commands(code)
            case "c", []:
                return self.run_program(code, os.environ["CC"], "-std=c99", "-xc")
            case "cpp", []:
                return self.run_program(code, os.environ["CXX"], "-std=c++20", "-xc++")
            case "mlir", []:
                return run("sdfuse-opt", stdin=code)
            case "java", []:
                pass  # Manual.java, among the Spark module's tests, runs these.
            case "text", []:
                self.check_output(code)
            case _, ["file"]:
                Path(marks["file"]).write_text(code)
                self.unused_files.add(marks["file"])
            case "sh", ["long"]:
                check_script(code)
            case _, ["excerpt"]:
                pass
            case _, ["excerpt", "of"]:
                check_excerpt(code, "".join(map(Path.read_text, ROOT.glob(marks["of"]))))
            case "mlir", ["excerpt", "of", "stage"]:
                lowered = run("sdfuse-opt", ROOT / marks["of"], f"--sd-lower-to-{marks['stage']}")
                check_excerpt(code, lowered)
            case _:
                raise Rotten("the block can neither be run nor is it marked as excerpt or long")
        return None

    def run_commands(self, code):
        for line in code.replace("\\\n", "").splitlines():
            if not QUICK_COMMAND.match(line):
                raise Rotten(f"'{line}' is no quick command, so the block must be marked as long")
        self.unused_files -= set(code.split())
        return run("bash", "-e", "-o", "pipefail", "-c", code)

    def run_program(self, code, *compiler):
        headers = f"-I{ROOT}/jit/include", f"-I{BUILD}/generated/include"
        library = f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lsdfuse"
        run(*compiler, "-", "-Wall", "-Werror", "-o", "program", *headers, *library, stdin=code)
        return run("./program")

    def check_output(self, shown):
        if self.output is None:
            raise Rotten("a text block shows output, but the block before it is not run")
        if not doctest.OutputChecker().check_output(shown, self.output, doctest.ELLIPSIS):
            raise Rotten(f"the output is:\n{self.output}")
