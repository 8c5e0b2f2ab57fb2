"""Phases and pauses, which act on the whole process."""

from . import _nvtx, _preload


def phase(name: str | None) -> None:
    """Starts a phase, which lasts until the next. None only ends the current one.

    Compiles and loads are late from the phase "steady" on. NVTX tools see a mark.
    """
    text = None if name is None else _nvtx.encode(name)
    if preload := _preload.find():
        preload.phase(text)
    _nvtx.mark(b"phase: " + text if text else b"phase ended")


def pause() -> None:
    """Leaves launches, compiles and loads out until `resume`. Pauses do not nest."""
    if preload := _preload.find():
        preload.pause(1)


def resume() -> None:
    """Ends a pause."""
    if preload := _preload.find():
        preload.pause(0)
