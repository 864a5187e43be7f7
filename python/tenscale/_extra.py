"""Explains a missing optional dependency."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Make a failed import within the block say what to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{feature} needs the optional packages of `pip install 'tenscale[{extra}]'` ({error})"
        ) from error


def needing_dask_extra(feature: str) -> AbstractContextManager[None]:
    return needing_extra("dask", feature)
