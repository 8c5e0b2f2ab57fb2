"""Writes synthetic GPU core dumps, laid out as NVIDIA's cudacoredump.h describes.

write_dump(path, symbol="gather", exception=ASSERT, line=("Indexing.cu", 1553))
"""

import struct
from pathlib import Path

MISALIGNED, ASSERT, ILLEGAL_ADDRESS = 6, 12, 14
PROGBITS, SYMTAB, STRTAB, RELA, REL = 1, 2, 3, 4, 9
CUBIN, FRAMES, DEVICES, CONTEXTS, SMS, GRIDS, BLOCKS, WARPS, THREADS, MODULES = range(
    0x80000007, 0x80000011
)
HEADER, SECTION, SYMBOL = (
    struct.Struct(f) for f in ("<16sHHIQQQIHHHHHH", "<IIQQQQIIQQ", "<IBBHQQ")
)
ENTRY, OTHER_ENTRY, ASSERT_ENTRY = 0x7F00_0001_0000, 0x7F00_0002_0000, 0x7F00_0003_0000


class Elf:
    def __init__(self, kind):
        self.kind, self.body, self.sections = kind, bytearray(), [bytes(SECTION.size)]
        self.names = bytearray(1)

    def add(self, name, kind, content, link=0, info=0, row_size=0):
        """Returns the index of the new section."""
        self.body += bytes(-len(self.body) % 8)
        place = (HEADER.size + len(self.body), len(content))
        self.sections.append(
            SECTION.pack(len(self.names), kind, 0, 0, *place, link, info, 8, row_size)
        )
        self.names += name.encode() + b"\0"
        self.body += content
        return len(self.sections) - 1

    def table(self, name, kind, row_size, rows, link=0, info=0):
        content = b"".join(row.ljust(row_size, b"\0")[:row_size] for row in rows)
        return self.add(".cudbg." + name, kind, content, link, info, row_size)

    def finish(self):
        names = self.add(".shstrtab", STRTAB, self.names + b".shstrtab\0")
        self.body += bytes(-len(self.body) % 8)
        count = len(self.sections)
        if count >= 0xFF00:
            self.sections[0] = SECTION.pack(0, 0, 0, 0, 0, count, names, 0, 0, 0)
            count, names = 0, 0xFFFF
        start = (b"\x7fELF\2\1\1\x33\7", self.kind, 190, 1, 0, 0, HEADER.size + len(self.body))
        header = HEADER.pack(*start, 0, HEADER.size, 0, 0, SECTION.size, count, names)
        return header + self.body + b"".join(self.sections)


def line_table(address, file, number):
    """Puts the 0x100 bytes from `address` on one line, in DWARF 2."""
    prologue = b"\1\1\xfb\x0e\x0a\0\1\1\1\1\0\0\0\1" + b"\0" + file.encode() + b"\0\0\0\0\0"
    advance = bytes((number - 1) >> shift & 0x7F | 0x80 for shift in (0, 7, 14)) + b"\0"
    program = b"\0\x09\2" + struct.pack("<Q", address) + b"\3" + advance + b"\1\2\x80\2\0\1\1"
    unit = struct.pack("<HI", 2, len(prologue)) + prologue + program
    return struct.pack("<I", len(unit)) + unit


def made_up_cubin(symbol, address, line=None, is_kernel=True):
    elf = Elf(2)
    name = symbol if isinstance(symbol, bytes) else symbol.encode()
    names = elf.add(".strtab", STRTAB, b"\0" + name + b"\0")
    row = SYMBOL.pack(1, 0x12, 0x10 * is_kernel, 1, address, 0x100)
    elf.add(".symtab", SYMTAB, bytes(SYMBOL.size) + row, names, 1, SYMBOL.size)
    if line:
        elf.add(".debug_line", PROGBITS, line_table(address, *line))
    return elf.finish()


def relocate(cubin):
    """Gives a compiler's cubin addresses. Returns it, and the address of each function."""
    image = bytearray(cubin)
    header = HEADER.unpack_from(image)
    places = [header[6] + i * SECTION.size for i in range(header[12])]
    sections = [SECTION.unpack_from(image, place) for place in places]
    for index, place in enumerate(places):
        if sections[index][2] & 4:
            struct.pack_into("<Q", image, place + 16, ENTRY + (index << 20))

    def rows(section):
        return range(section[4], section[4] + section[5], section[9])

    def text(table, offset):
        return image[sections[table][4] + offset :].partition(b"\0")[0].decode()

    symbols = next(section for section in sections if section[1] == SYMTAB)
    values, functions = [], {}
    for place in rows(symbols):
        name, info, _, index, value, _ = SYMBOL.unpack_from(image, place)
        if info & 15 == 2 and index:
            value = functions[text(symbols[6], name)] = value + ENTRY + (index << 20)
            struct.pack_into("<Q", image, place + 8, value)
        values.append(value)
    for section in sections:
        if section[1] in (REL, RELA) and "debug_" in text(header[13], section[0]):
            for place in rows(section):
                offset, kind, symbol = struct.unpack_from("<QII", image, place)
                target = sections[section[7]][4] + offset
                if kind == 2:
                    at = place + 16 if section[1] == RELA else target
                    (addend,) = struct.unpack_from("<q", image, at)
                    struct.pack_into("<Q", image, target, values[symbol] + addend)
    return bytes(image), functions


def dump_bytes(
    symbol="guilty",
    exception=ILLEGAL_ADDRESS,
    grid=(4, 2, 1),
    block=(128, 1, 1),
    block_index=(3, 1, 0),
    thread_index=(37, 0, 0),
    line=None,
    *,
    known="thread",
    lanes=1,
    is_precise=True,
    cubin=None,
    entry=ENTRY,
    stack=None,
    driver=580,
    device=0,
    filler=0,
):
    """An innocent kernel runs beside the guilty one.

    `line` is a file and a number. `known` says which table has the fault: thread, warp, sm or None.
    `lanes` is how many threads of the warp are marked.
    `cubin` replaces the made-up one, with the kernel at `entry`. `stack` is the faulting address
    and then the return addresses. `filler` is a number of extra sections.
    """
    if stack is None:
        stack = [ASSERT_ENTRY + 0x10, entry + 0x100] if exception == ASSERT else [entry + 0x40]
    sm_size, grid_size, block_size, warp_size, thread_size = {
        525: (8, 120, 40, 40, 48),
        580: (48, 136, 56, 64, 56),
        999: (200,) * 5,
    }[driver]
    pack, elf = struct.pack, Elf(4)
    elf.add(".strtab", STRTAB, b"\0sm_90\0")
    for _ in range(filler):
        elf.add("", 0x80000005, b"")
    gpus = [
        pack("<3Q11I", 1, 1, 1, i, 0, 0, 2, 64, 32, 255, 8, 9, 0, 16) for i in range(device + 1)
    ]
    devices = elf.table("devtbl", DEVICES, 88, gpus)
    contexts = elf.table(
        "ctxtbl", CONTEXTS, 40, [pack("<4QI", 1, 0, 0, 0, device)], devices, device
    )
    images = [
        made_up_cubin("innocent", OTHER_ENTRY, ("innocent.cu", 1)),
        made_up_cubin("__assertfail", ASSERT_ENTRY, ("driver.cu", 1), is_kernel=False),
        cubin or made_up_cubin(symbol, entry, line),
    ]
    modules = elf.table("modtbl", MODULES, 8, [pack("<Q", i) for i in (1, 2, 3)], contexts)
    for position, image in enumerate(images):
        elf.add(".cudbg.relfimg", CUBIN, image, modules, position)
    launches = [
        pack("<7Q10I", 7, 1, 1, OTHER_ENTRY, 1, 0, 0, 2, 0, 2, 32, 1, 1, 1, 32, 1, 1),
        pack("<7Q10I", 8, 1, 2, entry, 3, 0, 0, 2, 0, 2, 32, *grid, *block),
    ]
    elf.table("gridtbl", GRIDS, grid_size, launches, devices, device)

    sm = pack("<4IQ", 1, 0, exception if known else 0, is_precise, stack[0])
    sms = elf.table("smtbl", SMS, sm_size, [b"", sm], devices, device)
    resident = [pack("<Q", 7)] + [pack("<Q3I", 8, *block_index)] * (known != "sm")
    blocks = elf.table("ctatbl", BLOCKS, block_size, resident, sms, 1)
    warps = elf.table("wptbl", WARPS, warp_size, [pack("<Q3I", 0, 0, 1, 1)], blocks, 0)
    elf.table("lntbl", THREADS, thread_size, [pack("<Q", OTHER_ENTRY)], warps, 0)
    if known != "sm":
        warp = pack("<Q5I", stack[0], 1, 0x21, 0x20, 0, bool(known) and is_precise)
        warps = elf.table("wptbl", WARPS, warp_size, [warp], blocks, 1)
        raised = exception if known == "thread" else 0
        thread = pack("<2Q6I", stack[0] + 0x10, 0, 5, *thread_index, raised, len(stack) - 1)
        threads = elf.table(
            "lntbl", THREADS, thread_size, [pack("<Q", entry), *[thread] * lanes], warps, 0
        )
        elf.table("bt", FRAMES, 24, [pack("<2QI", 0, OTHER_ENTRY + 16, 0)], threads, 0)
        frames = [pack("<2QI", 0, address, level) for level, address in enumerate(stack[1:])]
        elf.table("bt", FRAMES, 24, frames, threads, 1)
    return elf.finish()


def write_dump(path, *arguments, **options):
    """Takes the arguments of dump_bytes, and returns the path."""
    Path(path).write_bytes(dump_bytes(*arguments, **options))
    return Path(path)
