"""Makes each jax.profiler.TraceAnnotation a range. JAX has no hook for them, and sends no NVTX."""

from typing import Any

from . import preload


def install(jax: Any) -> None:
    annotation = jax.profiler.TraceAnnotation
    create, enter, leave = annotation.__init__, annotation.__enter__, annotation.__exit__

    def on_create(self: Any, *arguments: Any, **keywords: Any) -> None:
        create(self, *arguments, **keywords)
        self._kprof_name = str(arguments[0] if arguments else keywords.get("name", ""))

    def on_enter(self: Any) -> Any:
        result = enter(self)
        preload.range_push(getattr(self, "_kprof_name", ""))
        return result

    def on_leave(self: Any, *error: object) -> Any:
        preload.range_pop()
        return leave(self, *error)

    annotation.__init__, annotation.__enter__, annotation.__exit__ = on_create, on_enter, on_leave
