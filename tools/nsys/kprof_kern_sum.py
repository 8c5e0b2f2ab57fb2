"""Implements a report for `nsys stats` that joins each kernel to kprof's range for its launch.

The correlation id links a kernel to its API call. kprof's range encloses that call or, with a
static CUDA runtime, is inside it. The launch ranges of a thread never nest, so the only candidate
is the last one that opened before the call returned. That takes one index look-up for each kernel.
"""

from array import array

import nsysstats

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
WHOLE_GRAPHS = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
NVTX = "NVTX_EVENTS"

PUSH_POP_RANGE = 59
DOMAIN_CREATED = 75
# A global thread id is the global process id, with the thread id in its low bits.
ID_BITS = 24
ID_MASK = (1 << ID_BITS) - 1

CREATE_TABLES = [
    """CREATE TEMP TABLE kprof_calls (
        process INTEGER, correlation INTEGER, thread INTEGER, start INTEGER, end INTEGER,
        PRIMARY KEY (process, correlation)) WITHOUT ROWID""",
    """CREATE TEMP TABLE kprof_ranges (
        thread INTEGER, start INTEGER, end INTEGER, name_id INTEGER, text TEXT,
        PRIMARY KEY (thread, start)) WITHOUT ROWID""",
]

# `main.` bypasses the views that --filter-time and --filter-nvtx create. Those select kernels, and
# a selected kernel may have been launched before the time window. A runtime call and the driver
# calls inside it can share a correlation id; the span that covers them all is used.
FILL_CALLS = f"""
    INSERT INTO kprof_calls
    SELECT globalTid >> {ID_BITS}, correlationId, min(globalTid), min(start), max(end)
    FROM main.{CALLS}
    WHERE globalTid NOT NULL AND correlationId NOT NULL
    GROUP BY 1, 2
"""

# Ranges of loads are left out, since the runtime loads a kernel's code inside its first launch.
# Compiles and links never overlap a launch, so they need no filter. A filter would also hide a
# kernel named `link`.
FILL_RANGES = f"""
    INSERT OR REPLACE INTO kprof_ranges
    SELECT globalTid, start, end, textId, text
    FROM main.{NVTX} LEFT JOIN StringIds ON id = textId
    WHERE eventType = {PUSH_POP_RANGE}
        AND (globalTid >> {ID_BITS}, domainId) IN (
            SELECT globalTid >> {ID_BITS}, domainId
            FROM main.{NVTX} LEFT JOIN StringIds ON id = textId
            WHERE eventType = {DOMAIN_CREATED} AND coalesce(value, text) = 'kprof')
        AND coalesce(value, text) NOT GLOB 'load module*'
        AND coalesce(value, text) NOT GLOB 'load library*'
"""

# Names are looked up only after grouping, since one name can be many kilobytes long. A range has
# no end if the capture stopped inside it.
SUMMARY = f"""
    WITH work (process, correlation, ns, name_id) AS ({{work}}),
    summary AS (
        SELECT work.process, call.thread, around.name_id AS range_id, around.text AS range_text,
            work.name_id AS kernel_id, count(DISTINCT around.start) AS ranges, count(*) AS kernels,
            sum(ns) AS total, avg(ns) AS mean, twice_median(ns) / 2.0 AS middle,
            min(ns) AS least, max(ns) AS most, stdev(ns) AS deviation
        FROM work
        LEFT JOIN kprof_calls AS call USING (process, correlation)
        LEFT JOIN kprof_ranges AS around
            ON around.thread = call.thread
            AND around.start = (
                SELECT max(start) FROM kprof_ranges WHERE thread = call.thread AND start < call.end)
            AND (around.start <= call.start AND coalesce(around.end, call.end) >= call.end
                OR around.start >= call.start AND coalesce(around.end, call.end) <= call.end)
        GROUP BY 1, 2, 3, 4, 5)
    SELECT
        coalesce('kprof:' || coalesce(range_name.value, range_text), '(no range)') AS "NVTX Range",
        CASE WHEN ranges THEN 'PushPop' END AS "Style",
        process & {ID_MASK} AS "PID",
        thread & {ID_MASK} AS "TID",
        ranges AS "NVTX Inst",
        kernels AS "Kern Inst",
        total AS "Total Time:dur_ns",
        round(mean, 1) AS "Avg:dur_ns",
        round(middle, 1) AS "Med:dur_ns",
        least AS "Min:dur_ns",
        most AS "Max:dur_ns",
        round(deviation, 1) AS "StdDev:dur_ns",
        coalesce(kernel_name.value, '(whole graph)') AS "Kernel Name"
    FROM summary
    LEFT JOIN StringIds AS range_name ON range_name.id = range_id
    LEFT JOIN StringIds AS kernel_name ON kernel_name.id = kernel_id
    ORDER BY total DESC, "NVTX Range", "PID", "TID", "Kernel Name"
"""


class TwiceMedian:
    """An SQL aggregate for twice the median, which is always a whole number.

    The median of nsys is not used, since it is too slow on a million rising values.
    """

    def __init__(self) -> None:
        self.values = array("q")

    def step(self, value: int) -> None:
        self.values.append(value)

    def finalize(self) -> int:
        ordered = sorted(self.values)
        return ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]


def work_in(table: str, name_id: str) -> str:
    return f"SELECT globalPid >> {ID_BITS}, correlationId, end - start, {name_id} FROM {table}"


class KprofKernSum(nsysstats.StatsReport):
    display_name = "kprof Range Kernel Summary"
    usage = """{SCRIPT}[:base|:mangled] -- {DISPLAY_NAME}

    base, mangled - Name kernels by the bare function name, or by the symbol.

    GPU time by kprof range, thread and kernel, longest first, in the columns
    of nvtx_kern_sum. Each kernel counts once, in the range of the call that
    launched it, whether the CUDA runtime is shared or static, or else under
    "(no range)". Without --cuda-graph-trace=node a capture holds no kernels of
    graphs, and each replay counts as one "(whole graph)".
"""
    _arg_opts = (
        (["base"], {"action": "store_true"}),
        (["mangled"], {"action": "store_true"}),
    )

    def setup(self) -> str | None:
        if problem := super().setup():
            return problem

        work = []
        if self.table_exists(KERNELS):
            work.append(work_in(KERNELS, self.kernel_name_id()))
        if self.table_exists(WHOLE_GRAPHS):
            work.append(work_in(WHOLE_GRAPHS, "NULL"))
        if not work:
            return "{DBFILE} holds no CUDA kernels."

        fills = {CALLS: FILL_CALLS, NVTX: FILL_RANGES}
        self.statements = CREATE_TABLES + [fills[name] for name in fills if self.table_exists(name)]
        self.query = SUMMARY.format(work=" UNION ALL ".join(work))
        self.dbcon.create_aggregate("twice_median", 1, TwiceMedian)
        self.dbcon.text_factory = lambda text: text.decode(errors="backslashreplace")
        return None

    def kernel_name_id(self) -> str:
        if self.parsed_args.base:
            return "shortName"
        if self.parsed_args.mangled and self.table_col_exists(KERNELS, "mangledName"):
            return "coalesce(mangledName, demangledName)"
        return "demangledName"


if __name__ == "__main__":
    KprofKernSum.Main()
