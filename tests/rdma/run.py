"""Boots the guest and runs the cases of cases.py on each UCX. The logs stay in BUILD/tests/rdma."""

import argparse
import fnmatch
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import cases
from guest import HERE, GuestError, boot
from jobs import Bed


class Ucx:
    def __init__(self, prefix):
        self.env = {} if prefix == "system" else {"LD_LIBRARY_PATH": Path(prefix).resolve() / "lib"}
        code = ("import ctypes as c; f = c.CDLL('libucp.so.0').ucp_get_version_string;"
                "f.restype = c.c_char_p; print(f().decode(), end='')")
        self.version = subprocess.check_output([sys.executable, "-c", code], env=self.env,
                                               text=True)
        self.release = int(self.version.split(".")[1])


def chosen_cases(patterns):
    return [case for case in cases.ALL
            if any(fnmatch.fnmatch(case.__name__, pattern) for pattern in patterns)]


def passes(case, bed):
    start, problem = time.monotonic(), None
    try:
        case(bed)
    except AssertionError as error:
        problem = str(error)
    except GuestError as error:
        problem = f"could not run: {error}"
    print(f"{'ok  ' if problem is None else 'FAIL'} {time.monotonic() - start:4.0f} s  "
          f"UCX {bed.ucx.version}  {case.__name__}")
    if problem:
        print(textwrap.indent(problem, "     "))
    return problem is None


def count_passes(work, build, kernel):
    logs = build / "tests/rdma"
    shutil.rmtree(logs, ignore_errors=True)
    logs.mkdir(parents=True)
    guest = boot(kernel, logs)
    try:
        guest.sh(HERE / "network")
        print(f"Soft-RoCE on Linux {guest.sh('uname -r').strip()} ({guest.accelerator}); "
              f"the logs are in {logs}")
        return sum(passes(case, Bed(guest, build, ucx, case.__name__)) for ucx, case in work)
    finally:
        guest.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--kernel", type=Path, required=True, help="made by fetch-kernel")
    parser.add_argument("--ucx", type=Ucx, action="append", required=True,
                        help="a prefix, or 'system'; may be repeated")
    parser.add_argument("patterns", nargs="*", default=["*"], help="globs on the cases' names")
    options = parser.parse_args()
    work = [(ucx, case) for ucx in options.ucx for case in chosen_cases(options.patterns)]
    if not work:
        parser.error("no case has such a name")
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that QEMU is stopped too
    try:
        passed = count_passes(work, options.build.resolve(), options.kernel.resolve())
    except GuestError as error:
        print(f"no case could run: {error}")
        passed = 0
    print(f"{passed} passed, {len(work) - passed} failed")
    return passed != len(work)


if __name__ == "__main__":
    sys.exit(main())
