"""`python -m benchmarks [NAME...]` prints the table of docs/speed.md, or some of its rows."""

import sys
from compileall import compile_dir
from importlib import import_module

NAMES = (
    "university",
    "replay",
    "streaming",
    "imports",
    "audit",
    "growth",
    "many_courses",
    "moodle",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]).difference(NAMES):
        sys.exit(f"No benchmark is named {unknown.pop()}: there are {', '.join(NAMES)}")
    for package in ("trustcast", "consumers", "jobs", "service"):  # as installing them does
        compile_dir(package, quiet=1)
    print("| Work | Trustcast | Beside | Ratio | Target |\n" + "| --- " * 5 + "|")
    for name in sys.argv[1:] or NAMES:
        for row in import_module(f"benchmarks.{name}").measure():
            print(f"| {' | '.join(row)} |", flush=True)
