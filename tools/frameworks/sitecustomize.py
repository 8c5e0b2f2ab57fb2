"""Starts the hooks of `kprof run --frameworks`, and then runs any other sitecustomize.

The preload puts this folder first in PYTHONPATH. Every Python under the preload runs this file,
however old it is, so the syntax here stays plain.
"""

import os
import sys

folder = __file__.rpartition("/")[0]
if sys.hexversion >= 0x030A0000:
    import kprof_frameworks

    kprof_frameworks.watch_imports()

# The program sees the path that it would see without kprof. A child's preload adds ours again.
sys.path[:] = [entry for entry in sys.path if entry != folder]
entries = os.environ.get("PYTHONPATH", "").split(":")
others = [entry for entry in entries if os.path.abspath(entry) != folder]  # noqa: PTH100
if not others:
    del os.environ["PYTHONPATH"]
elif others != entries:
    os.environ["PYTHONPATH"] = ":".join(others)

# If there is no other, this raises the ImportError that `site` expects and ignores.
this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
