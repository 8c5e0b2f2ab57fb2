"""Reads the dynamic section and the exported symbols of an ELF file."""

import re

from installs import call


def dynamic(file, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", call("readelf", "-d", file, LC_ALL="C"))


def exports(file):
    """Names without their versions. The versions' own symbols, of kind A, are left out."""
    rows = map(str.split, call("nm", "-D", "--defined-only", file).splitlines())
    return {name.partition("@")[0] for _, kind, name in rows if kind != "A"}
