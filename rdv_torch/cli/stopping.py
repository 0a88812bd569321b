"""Ending a command promptly on Ctrl-C or SIGTERM, with the shell's usual status of 130 or 143.

Both unwind the command, which removes its unfinished files and ends its workers. But Python notices
a signal only between two steps of the main thread, and then waits for every other thread. So a
command that has not ended after a moment is cut short. Whatever it writes is safe against that.
"""

import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import NoReturn

from rdv_torch.storage import remove_unfinished

_SECONDS_TO_UNWIND = 2
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    bell, ear = socket.socketpair()
    bell.setblocking(False)
    Thread(target=_cut_short, args=(ear,), daemon=True).start()
    # Python writes each signal's number there at once, whatever the main thread is doing.
    wakeup, handler = signal.set_wakeup_fd(bell.fileno()), signal.signal(signal.SIGTERM, _unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)
        signal.set_wakeup_fd(wakeup)
        bell.close()


def never_cut_short() -> None:
    """For the service, which answers the requests that it holds before it ends."""
    signal.set_wakeup_fd(-1)


def _unwind(number: int, _: object) -> NoReturn:
    sys.exit(128 + number)


def _cut_short(ear: socket.socket) -> None:
    with ear:
        while heard := ear.recv(1):
            if heard[0] in _SIGNALS:
                time.sleep(_SECONDS_TO_UNWIND)
                remove_unfinished()
                os._exit(128 + heard[0])
