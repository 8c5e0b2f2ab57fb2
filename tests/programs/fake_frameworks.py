"""Calls the preload as PyTorch's operator hook does. It works in any Python that kprof reads."""

import ctypes
import itertools
from ctypes import c_char_p, c_int64, c_uint32, c_uint64, c_void_p

from kprof_frameworks import preload

library = ctypes.PyDLL(None)
FLOAT = ctypes.create_string_buffer(b"float32")
tokens = itertools.count(1 << 20)
next_node = 0


class Call(ctypes.Structure):
    _fields_ = (
        ("token", c_void_p),
        ("name", c_char_p),
        ("thread", c_uint64),
        ("node", c_uint64),
        ("is_node", c_uint32),
        ("input_words", c_uint32),
        ("inputs", c_int64 * 48),
    )


class Running:
    def __init__(self, name, number, is_node, shapes=(), nodes=0):
        words = [word for each in shapes for word in (ctypes.addressof(FLOAT), len(each), *each)]
        self.call = Call(next(tokens), name.encode(), 1, number, is_node, len(words), (*words,))
        self.nodes = nodes

    def __enter__(self):
        library.kprof_frameworks_operator_begin(ctypes.byref(self.call))

    def __exit__(self, *_):
        global next_node
        next_node += self.nodes
        library.kprof_frameworks_operator_end(c_void_p(self.call.token), c_uint64(next_node))


def operator(name, *shapes, nodes=0):
    return Running(name, next_node, False, shapes, nodes)


def node(name, number):
    return Running(name, number, True)


class Module:
    def __call__(self):
        return self.forward()


def name_layer(layer, parent, name):
    preload.layer(id(layer), id(parent) if parent else 0, name)


assert preload.start()
preload.layer_code(Module.__call__.__code__)
