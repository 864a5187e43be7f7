"""Facts about the build, and the size of the thread pool."""

from typing import TypedDict

from .. import _core
from .._arrays.threads import own_threads, set_pool_size
from .arguments import integer


class Info(TypedDict):
    version: str
    instruction_set: str
    threads: int
    built_with_cuda: bool
    gpus: list[str]


def methods() -> dict[str, list[str]]:
    """Return every method's name, with its options as ``"name=default"``."""
    return _core.methods()


def info() -> Info:
    """Describe this build and machine. It loads the CUDA driver, if there is one."""
    instruction_set, built_with_cuda, gpus = _core.info()
    return Info(
        version=_core.version,
        instruction_set=instruction_set,
        threads=get_num_threads(),
        built_with_cuda=built_with_cuda,
        gpus=gpus,
    )


def set_num_threads(n: int) -> None:
    """Set how many threads one CPU call may use. Results do not depend on it."""
    set_pool_size(integer("n", n, bits=32))


def get_num_threads() -> int:
    """Return how many threads one CPU call may use.

    At first it follows the affinity of the process, the quota of its control group and
    OMP_NUM_THREADS. A worker of a data loader starts with one.
    """
    own_threads()
    return _core.get_num_threads()
