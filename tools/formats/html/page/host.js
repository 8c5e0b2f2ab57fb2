// Shows the CUDA calls that are not launches: memcpys, syncs and library calls.

function hostTable(label, rows, ...columns) {
  const ns = (row) => row.host_ns;
  const time = shareColumn("Host time", ns, (row) => durationText(ns(row)), sum(rows, ns));
  return table({ label, rows, sortedBy: time.title, columns: [...columns, time] });
}

function operationsTable() {
  return hostTable(
    "Operations",
    report.operations,
    {
      title: "Operation",
      kind: "wide",
      value: (row) => `${row.kind} ${row.detail}`,
      cell: (_, row) => [row.kind, " ", muted(row.detail)],
    },
    numberColumn("Calls", (row) => row.count),
    numberColumn("Bytes", (row) => row.bytes, bytesText),
  );
}

function callsTable() {
  const failures = (_, call) =>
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
    numberColumn("Calls", (call) => call.count),
    report.calls.some((call) => call.nested.count) &&
      numberColumn("Nested", (call) => call.nested.count, countText, "minor"),
    numberColumn("Launches", (call) => call.launches),
  );
}

function hostSection() {
  const noCalls = report.call_libraries.length
    ? "No call into the chosen libraries was recorded."
    : "For calls into cuBLAS, cuSPARSE and other libraries, record with `kprof run --calls cublas,cusparse`.";
  const noOperations = details.filter
    ? "Memcpys and syncs are not listed under a filter."
    : "No memcpy, memset, allocation or sync was recorded.";
  return [
    report.operations.length ? operationsTable() : hint(noOperations),
    report.calls.length ? callsTable() : hint(noCalls),
  ];
}
