"""Provides the NVTX functions, which are bound to the tool on first use.

Call them as `_nvtx.push(...)`. Binding replaces them, so an imported copy would stay slow.
"""

import os
from collections.abc import Callable
from threading import RLock

# Guards the binding below, and the annotations of kprof.torch.
lock = RLock()
_listening: bool | None = None


def encode(name: str) -> bytes:
    """Returns the name as a C string. NUL and characters that UTF-8 lacks are escaped."""
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    return name.encode("utf-8", "backslashreplace").replace(b"\0", b"\\x00")


def listening() -> bool:
    """Binds the functions if needed, and returns whether a tool receives the events."""
    global _listening
    with lock:
        if _listening is None:
            calls: dict[str, Callable[..., int]] = {}
            if path := os.environ.get("NVTX_INJECTION64_PATH"):
                from ._injection import attach

                calls = attach(path)
            for call in ("mark", "start", "end", "push", "pop"):
                globals()[call] = calls.get(call, _ignore)
            _listening = bool(calls)
        return _listening


def _ignore(_: object = None) -> int:
    return 0


def _unbound(call: str) -> Callable[..., int]:
    def bind_and_call(*arguments: object) -> int:
        listening()
        result: int = globals()[call](*arguments)
        return result

    return bind_and_call


mark: Callable[[bytes], object] = _unbound("mark")
start: Callable[[bytes], int] = _unbound("start")
end: Callable[[int], object] = _unbound("end")
push: Callable[[bytes], object] = _unbound("push")
pop: Callable[[], object] = _unbound("pop")


def _renew_lock() -> None:
    # Another thread may have held the lock at the fork, and it does not exist in the child.
    global lock
    lock = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
