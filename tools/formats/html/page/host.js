// Shows the CUDA calls that are not launches: memcpys, syncs and library calls.

function hostTimeColumn(rows) {
  const whole = sum(rows, (row) => row.host_ns);
  return {
    ...countColumn("Host time", (row) => row.host_ns, "shared"),
    cell: (row) => withShare(durationText(row.host_ns), row.host_ns, whole),
  };
}

function hostTable(label, rows, ...columns) {
  const time = hostTimeColumn(rows);
  return table({
    label,
    rows: sortedRows(rows, time, -1),
    sortedBy: time.title,
    columns: [...columns, time],
  });
}

function operationsTable() {
  return hostTable(
    "Operations",
    report.operations,
    {
      title: "Operation",
      kind: "wide",
      value: (row) => `${row.kind} ${row.detail}`,
      cell: (row) => [row.kind, " ", muted(row.detail)],
    },
    countColumn("Calls", (row) => row.count),
    { ...countColumn("Bytes", (row) => row.bytes), cell: (row) => bytesText(row.bytes) },
  );
}

function callsTable() {
  const failures = (call) =>
    [call, call.nested]
      .flatMap((counts) => Object.entries(counts.failures))
      .map(([status, count]) => tag(`${countText(count)} ${shortened(status, 60)}`));
  const failed = (call) => call.failed + call.nested.failed;
  return hostTable(
    "Library calls",
    report.calls,
    nameColumn("Library call", (call) => call.name),
    report.calls.some(failed) && {
      title: "Failed",
      value: (call) => -failed(call),
      cell: failures,
    },
    countColumn("Calls", (call) => call.count),
    report.calls.some((call) => call.nested.count) &&
      countColumn("Nested", (call) => call.nested.count, "minor"),
    countColumn("Launches", (call) => call.launches),
  );
}

function hostSection() {
  const noCalls = report.call_libraries.length
    ? "No call into the chosen libraries was recorded."
    : "For calls into cuBLAS, cuSPARSE and other libraries, record with `kprof run --calls cublas,cusparse`.";
  return [
    report.operations.length
      ? operationsTable()
      : hint(
          details.filter
            ? "Memcpys and syncs are not listed under a filter."
            : "No memcpy, memset, allocation or sync was recorded.",
        ),
    report.calls.length ? callsTable() : hint(noCalls),
  ];
}
