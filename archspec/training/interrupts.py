"""Turning Ctrl-C and SIGTERM into a request that the loop honours between two steps."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Interrupt:
    def __init__(self) -> None:
        self.requested = False
        self._presses = 0

    def handle(self, number: int, frame: FrameType | None) -> None:
        self.requested = True
        self._presses += number == signal.SIGINT
        if self._presses > 1:  # the user will not wait for the step
            raise KeyboardInterrupt


@contextmanager
def catching_interrupts() -> Iterator[Interrupt]:
    interrupt = Interrupt()
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    before = {number: signal.signal(number, interrupt.handle) for number in numbers}
    try:
        yield interrupt
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
