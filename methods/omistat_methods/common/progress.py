"""Report progress to the "omistat" logger, and as a bar once work turns out to be long."""

import logging
import sys
import time
from typing import Any, Self

logger = logging.getLogger("omistat")

_SECONDS_BEFORE_BAR = 2.0


class Progress:
    """Counts finished work. Each step logs a DEBUG record with `progress=(label, done, total)`."""

    def __init__(self, label: str, total: int | None = None) -> None:
        self._label, self._total, self._done = label, total, 0
        self._start = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, steps: int = 1) -> None:
        """Count more work as done."""
        self._done += steps
        state = (self._label, self._done, self._total)
        logger.debug("%s: %s of %s", *state, extra={"progress": state})
        if self._bar is not None:
            self._bar.update(steps)
        elif time.monotonic() - self._start > _SECONDS_BEFORE_BAR:
            from tqdm import tqdm

            hidden = False if "ipykernel" in sys.modules else None  # None: unless on a terminal
            self._bar = tqdm(
                desc=self._label,
                unit=" steps",
                total=self._total,
                initial=self._done,
                leave=False,
                disable=hidden,
            )
