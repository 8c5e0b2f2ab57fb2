// Shows the section that lists compiles, links and loads.

const EVENT_FLAGS = {
  failed: "failed",
  late: "late",
  repeat: "repeated",
  unused: "never launched",
};

const eventName = (event) =>
  event.kernels.length ? kernels[event.kernels[0]].label : event.name || "(unnamed)";
const flagsOf = (event) =>
  Object.keys(EVENT_FLAGS)
    .filter((flag) => event[flag])
    .map((flag) => EVENT_FLAGS[flag]);

function sourceOf(compile) {
  if ("source" in compile) return textBlock(details.texts[compile.source], "source");
  if (compile.private) return muted("It reached NVRTC by a private API, and cannot be recorded.");
  return muted(
    withCode(
      "Not in the trace. Record with `kprof run --sources`, and a larger `--max-mb` if the cap was reached.",
    ),
  );
}

function eventDetail(event) {
  return facts(
    [
      "Kernels",
      event.kernels.length > 0 &&
        textBlock(event.kernels.map((position) => kernels[position].label).join("\n")),
    ],
    ["Process", String(event.pid)],
    ["Phase", event.phase && code(event.phase)],
    ["Line", event.line && code(event.line)],
    [
      "Options",
      event.options?.length > 0 &&
        textBlock(event.options.map((text) => details.texts[text]).join(" ")),
    ],
    ["Log", "log" in event && textBlock(details.texts[event.log], "source")],
    ["Source", event.kind === "compile" && sourceOf(event)],
  );
}

function eventsTable(label, events, first) {
  const name = (event) => [
    shortened(eventName(event)),
    event.kernels.length > 1 && muted(` +${countText(event.kernels.length - 1)}`),
  ];
  const time = durationColumn("Host time", (event) => event.ns);
  return table({
    label,
    rows: sortedRows(events, time, -1),
    sortedBy: time.title,
    first,
    detail: eventDetail,
    columns: [
      { ...nameColumn("Code", eventName), cell: name },
      events.some((event) => event.failed || event.late || event.repeat || event.unused) && {
        title: "Remarks",
        value: (event) => flagsOf(event).join() || "~",
        cell: (event) => flagsOf(event).map(tag),
      },
      {
        title: "Kind",
        kind: "minor",
        value: (event) => event.kind,
        cell: ({ kind }) => [dot(kind), kind],
      },
      durationColumn("Start", (event) => event.at_ns),
      time,
    ],
  });
}

function compilesSection() {
  const { events } = details;
  const cached = !totals.compiles && kernels.some((kernel) => kernel.built === "loaded");
  if (!events.length)
    return hint(
      details.filter
        ? "No compile or load matches the filter."
        : "No compile or load was recorded.",
    );
  return [
    compileChart(events),
    eventsTable("Compiles and loads", events, 8),
    cached &&
      hint(
        "Some code was loaded with no compile seen. `kprof run --cold` starts with empty caches, and shows what a first run compiles.",
      ),
  ];
}
