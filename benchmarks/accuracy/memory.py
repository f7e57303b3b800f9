"""Peak memory to train on ten years of hours, in a process that does nothing else."""

import pickle
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import districts
from benchmarks.accuracy import rows
from benchmarks.accuracy.protocols import Districts, Figures
from benchmarks.accuracy.speed import fullest
from models.arrays import Floats
from models.history import History

_TEN_YEARS = 87_660
_REPEATED = 104 * districts.WEEK_SLOTS
# Unlike `ru_maxrss`, this peak does not start from the parent's.
_STATUS = Path("/proc/self/status")


def peak(name: str, data: Districts) -> Figures:
    if not _STATUS.exists():
        return {}
    command = [sys.executable, "-m", __name__, name]
    output = subprocess.check_output(command, input=pickle.dumps(fullest(data)))
    return {"memory_mb": int(output.split()[-1]) * 1024 / 1e6}


def _train(name: str, history: History) -> None:
    covariates = tuple(replace(each, values=_stretched(each.values)) for each in history.covariates)
    forecaster = rows.forecaster(name)
    with threadpool_limits(1):
        forecaster.fit(replace(history, values=_stretched(history.values), covariates=covariates))


def _stretched(values: Floats) -> Floats:
    return np.resize(values[:_REPEATED], _TEN_YEARS)


if __name__ == "__main__":
    _train(sys.argv[1], pickle.load(sys.stdin.buffer))
    print(*re.findall(r"VmHWM:\s*(\d+) kB", _STATUS.read_text()))
