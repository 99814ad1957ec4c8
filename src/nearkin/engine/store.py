"""Holds the current version of a set of points, and lets one thread at a time replace it."""

import os
import threading

from nearkin.engine.forest import Forest
from nearkin.engine.part import Settings


class Store:
    """Shared by an index and its views."""

    def __init__(self, forest: Forest, typical_size: float) -> None:
        self.forest, self.typical_size = forest, typical_size
        self._lock, self._process = threading.Lock(), os.getpid()
        self._untidy_queries = 0

    def writing(self) -> threading.Lock:
        """Return the lock to hold while replacing `forest`."""
        if self._process != os.getpid():  # a fork may have cut another thread's change short
            self._lock, self._process = threading.Lock(), os.getpid()
            self.forest.forget_later_removals()
        return self._lock

    def for_queries(self, count: int, settings: Settings) -> Forest:
        """Return the version to search, rebuilt once queries have lost as much as that costs."""
        if not self.forest.is_tidy:
            self._untidy_queries += count
            due = self._untidy_queries > self.forest.size // 16 + 1024
            if due and (lock := self.writing()).acquire(blocking=False):
                try:
                    self.forest, self._untidy_queries = self.forest.tidied(settings), 0
                finally:
                    lock.release()
        return self.forest
