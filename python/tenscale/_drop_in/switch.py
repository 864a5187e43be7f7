"""Turns a set of changes to a framework on and off, for good or for a block."""

import itertools
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

_numbers = itertools.count()


class Switch:
    """Blocks may overlap in any way, as those of threads do. The last to end restores the state."""

    def __init__(self) -> None:
        self.is_on = False
        self._changes: list[Callable[[bool], None]] = []
        self._open: list[Request] = []
        self._lock = threading.RLock()
        os.register_at_fork(
            before=self._lock.acquire,
            after_in_parent=self._lock.release,
            after_in_child=self._lock._at_fork_reinit,  # type: ignore[attr-defined]
        )

    def add(self, change: Callable[[bool], None]) -> None:
        with self._lock:
            self._changes.append(change)
            if self.is_on:
                change(True)

    def _set(self, on: bool) -> None:
        if on != self.is_on:
            self.is_on = on
            for change in self._changes:
                change(on)

    def request(self, on: bool) -> "Request":
        with self._lock:
            request = Request(self, on, before=self.is_on)
            self._set(on)
            return request

    def open(self, request: "Request") -> None:
        with self._lock:
            if self.is_on != request.on:
                request.before, request.number = self.is_on, next(_numbers)
                self._set(request.on)
            self._open.append(request)

    def close(self, request: "Request") -> None:
        with self._lock:
            self._open.remove(request)
            later = [other for other in self._open if other.number > request.number]
            if later:
                min(later, key=lambda other: other.number).before = request.before
            else:
                self._set(request.before)


@dataclass(eq=False)
class Request:
    """As a context manager, it ends with the block."""

    switch: Switch
    on: bool
    #: The state to go back to.
    before: bool
    number: int = field(default_factory=_numbers.__next__)

    def __enter__(self) -> None:
        self.switch.open(self)

    def __exit__(self, *error: object) -> None:
        self.switch.close(self)
