// Shows who holds device memory, live and at its peak.

function memorySection() {
  const { by, groups } = details.memory;
  if (!report.memory || !groups.length) return null;
  const { live_bytes, peak_bytes, other_bytes } = report.memory;
  const bytes = (title, key, kind) =>
    groups.some((row) => row[key]) && numberColumn(title, (row) => row[key], bytesText, kind);
  const other = other_bytes !== null && `${bytesText(other_bytes)} in other use on the GPU`;
  return [
    element(
      "p.legend",
      joinWithDots(
        `${bytesText(peak_bytes)} at the peak`,
        `${bytesText(live_bytes)} live at the end`,
        other,
        "a framework's cached blocks look live",
      ),
    ),
    table({
      label: "Memory",
      rows: groups,
      sortedBy: "Peak",
      first: 10,
      columns: [
        nameColumn(by === "line" ? "Line" : "Library", (row) => row.key),
        by === "line" && { title: "Library", kind: "minor", value: (row) => row.library },
        bytes("Pinned peak", "pinned_peak_bytes", "minor"),
        numberColumn("Live", (row) => row.live_bytes, bytesText),
        numberColumn("Peak", (row) => row.peak_bytes, bytesText),
      ],
    }),
  ];
}
