"""Starts phases, and pauses and resumes recording, for the whole process."""

from . import _nvtx, _preload


def phase(name: str | None) -> None:
    """Starts a phase, which lasts until the next one. None only ends the current phase.

    From the phase "steady" on, compiles and loads are reported as late. NVTX tools see a mark.
    """
    text = None if name is None else _nvtx.encode(name)
    if preload := _preload.find():
        preload.phase(text)
    _nvtx.mark(b"phase: " + text if text else b"phase ended")


def pause() -> None:
    """Stops recording launches, compiles and loads until `resume`. Pauses do not nest."""
    if preload := _preload.find():
        preload.pause(1)


def resume() -> None:
    """Ends a pause."""
    if preload := _preload.find():
        preload.pause(0)
