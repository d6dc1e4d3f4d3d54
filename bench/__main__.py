"""Runs the benchmarks: python -m bench [NAME...] [--json FILE]. Each is a module whose `rows()` yields `Row`s."""

import argparse
import json
import os
from importlib import import_module
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # for every peer, before any is imported

import llvmlite.binding

from bench.report import HEADING
from rtinv.network.products import PATH

BENCHMARKS = ["push", "features", "invert", "classroom", "batches", "delay", "startup", "page", "synthesis"]
BENCHMARKS += ["training", "lookahead"]  # these need RTINV_DATA

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(BENCHMARKS)}")
parser.add_argument("--json", type=Path, metavar="FILE")
arguments = parser.parse_args()

processor, rows = llvmlite.binding.get_host_cpu_name(), []
print(f"{processor}, {os.cpu_count()} cores, kernel path {PATH.name}\n\n{HEADING}")
for name in arguments.names or BENCHMARKS:
    for row in import_module(f"bench.{name}").rows():
        print(row.markdown(), flush=True)
        rows.append(row._asdict())
if arguments.json:
    arguments.json.write_text(
        json.dumps({"processor": processor, "kernel": PATH.name, "rows": rows}, indent=1, default=float)
    )
