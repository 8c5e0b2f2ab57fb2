"""Makes each jax.profiler.TraceAnnotation a range. JAX has no hook for them, and sends no NVTX."""

import sys
from types import FrameType
from typing import Any

from . import preload


def _is_jaxs_own(frame: FrameType) -> bool:
    """JAX annotates its own work too, mostly by the decorator annotate_function."""
    module = frame.f_globals.get("__name__")
    if module == "jax._src.profiler":
        module = getattr(frame.f_locals.get("func"), "__module__", None)
    return str(module).startswith("jax.")


def install(jax: Any) -> None:
    annotation = jax.profiler.TraceAnnotation
    create, enter, leave = annotation.__init__, annotation.__enter__, annotation.__exit__

    def on_create(self: Any, *arguments: Any, **keywords: Any) -> None:
        create(self, *arguments, **keywords)
        self._kprof_name = str(arguments[0] if arguments else keywords.get("name", ""))

    def on_enter(self: Any) -> Any:
        result = enter(self)
        if not _is_jaxs_own(sys._getframe(1)):
            preload.range_push(getattr(self, "_kprof_name", ""))
            self._kprof_pushes = getattr(self, "_kprof_pushes", 0) + 1
        return result

    def on_leave(self: Any, *error: object) -> Any:
        if getattr(self, "_kprof_pushes", 0):
            self._kprof_pushes -= 1
            preload.range_pop()
        return leave(self, *error)

    annotation.__init__, annotation.__enter__, annotation.__exit__ = on_create, on_enter, on_leave
