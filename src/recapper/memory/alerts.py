"""Telling the program of a signal."""

import inspect
import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from recapper.flow import Flow, wait
from recapper.models.calling import call
from recapper.notes.signals.signal import Signal
from recapper.settings import Settings

logger = logging.getLogger("recapper")
_ASYNC_TIMEOUT = 60


def announce(settings: Settings, conversation: str, signals: Iterable[Signal]) -> Flow[None]:
    """The message is stored by now, so a callback that fails is logged, and the turn goes on."""
    if (callback := settings.on_signal) is None:
        return
    for signal in {(signal.position, signal.kind): signal for signal in signals}.values():
        if signal.alarming:
            tell = partial(callback, replace(signal, conversation=conversation))
            try:
                yield from call(tell, _ASYNC_TIMEOUT) if inspect.iscoroutinefunction(callback) else wait(tell)
            except Exception:
                logger.exception("on_signal raised an error.")
