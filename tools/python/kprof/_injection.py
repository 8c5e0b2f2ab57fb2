"""Connects to an NVTX tool, as nvtx3/nvtxDetail/nvtxInit.h does for a C program."""

import ctypes
import os
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, PYFUNCTYPE, c_char_p, c_int, c_uint32, c_uint64, c_void_p
from typing import Any

_NVTX_VERSION = 3
_CALLBACKS, _VERSION_INFO = 1, 3
# NVTX_CBID_*_SIZE of the modules CORE, CUDA, OPENCL, CUDART, CORE2 and SYNC.
_MODULE_SIZES = {1: 16, 2: 9, 3: 15, 4: 7, 5: 16, 6: 7}
_CORE = 1

# PYFUNCTYPE keeps the GIL. If these short calls released it, a busy thread could take it for a
# whole switch interval at each range.
_CORE_SLOTS = {
    "mark": (2, PYFUNCTYPE(None, c_char_p)),
    "start": (5, PYFUNCTYPE(c_uint64, c_char_p)),
    "end": (7, PYFUNCTYPE(None, c_uint64)),
    "push": (9, PYFUNCTYPE(None, c_char_p)),
    "pop": (11, PYFUNCTYPE(None)),
}

_GetExportTable = CFUNCTYPE(c_void_p, c_uint32)
_GetModuleTable = CFUNCTYPE(c_int, c_int, POINTER(c_void_p), POINTER(ctypes.c_uint))
_SetVersion = CFUNCTYPE(None, c_uint32)


class _Callbacks(ctypes.Structure):
    _fields_ = (("struct_size", ctypes.c_size_t), ("get_module_table", _GetModuleTable))


class _VersionInfo(ctypes.Structure):
    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("version", c_uint32),
        ("reserved", c_uint32),
        ("set_version", _SetVersion),
    )


class _Module:
    """The slots that a tool fills with its functions, and a table of the slots' addresses.

    The first and last entries of the table are null.
    """

    def __init__(self, size: int) -> None:
        self.slots = (c_void_p * size)()
        self.table = (c_void_p * (size + 1))()
        for slot in range(1, size):
            self.table[slot] = ctypes.addressof(self.slots) + slot * ctypes.sizeof(c_void_p)


class _Client:
    """The export tables that NVTX passes to a tool."""

    def __init__(self) -> None:
        self.modules = {number: _Module(size) for number, size in _MODULE_SIZES.items()}
        self.exports = {
            _CALLBACKS: _Callbacks(ctypes.sizeof(_Callbacks), _GetModuleTable(self._module_table)),
            _VERSION_INFO: _VersionInfo(
                ctypes.sizeof(_VersionInfo), _NVTX_VERSION, 0, _SetVersion(lambda version: None)
            ),
        }
        self.get_export_table = _GetExportTable(self._export_table)

    def _export_table(self, number: int) -> int | None:
        return ctypes.addressof(self.exports[number]) if number in self.exports else None

    def _module_table(self, number: int, table: Any, size: Any) -> int:
        module = self.modules.get(number)
        if module is None:
            return 0
        if table:
            table[0] = ctypes.addressof(module.table)
        if size:
            size[0] = len(module.slots)
        return 1


def attach(path: str) -> dict[str, Callable[..., int]]:
    """Loads the tool at `path` and returns its functions: none if it is missing or declines."""
    try:
        initialize = ctypes.CDLL(path, os.RTLD_LAZY).InitializeInjectionNvtx2
    except (OSError, AttributeError, UnicodeError):
        return {}
    client = _Client()
    # A tool may write to the slots as it exits, after the interpreter has freed its objects.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(client))
    if not initialize(client.get_export_table):
        return {}
    slots = client.modules[_CORE].slots
    return {call: kind(at) for call, (slot, kind) in _CORE_SLOTS.items() if (at := slots[slot])}
