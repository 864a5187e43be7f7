"""Facts about the build, and the size of the thread pool."""

from typing import TypedDict

from . import _core
from ._arguments import integer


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
    version, instruction_set, built_with_cuda, gpus = _core.info()
    return Info(
        version=version,
        instruction_set=instruction_set,
        threads=get_num_threads(),
        built_with_cuda=built_with_cuda,
        gpus=gpus,
    )


def set_num_threads(n: int) -> None:
    """Set how many threads one CPU call may use. Results do not depend on it."""
    _core.set_num_threads(integer("n", n, bits=32))


def get_num_threads() -> int:
    """Return how many threads one CPU call may use: at first, all CPUs of the process."""
    return _core.get_num_threads()
