// Shows the section that lists compiles, links and loads.

const EVENT_FLAGS = {
  failed: "failed",
  late: "late",
  repeat: "repeated",
  unused: "never launched",
};

const eventName = (event) =>
  event.kernels.length ? kernels[event.kernels[0]].label : event.name || "(unnamed)";
const flagsOf = (event) => [
  ...Object.entries(EVENT_FLAGS).flatMap(([flag, text]) => (event[flag] ? text : [])),
  ...(event.count ? [`${countText(event.count)} times`] : []),
];

function sourceOf(compile) {
  if ("source" in compile) return textBlock(details.texts[compile.source], "source");
  if (compile.private) return muted("It reached NVRTC by a private API, and cannot be recorded.");
  return mutedHint(
    "Not in the trace. Record with `kprof run --sources`, and a larger `--max-mb` if the cap was reached.",
  );
}

function eventDetail(event) {
  const labels = event.kernels.map((position) => kernels[position].label);
  const options = event.options?.map((text) => details.texts[text]) ?? [];
  return facts(
    ["Kernels", labels.length > 0 && textBlock(labels.join("\n"))],
    ["Process", String(event.pid)],
    ["Phase", event.phase && code(event.phase)],
    ["Line", event.line && code(event.line)],
    ["Compiler", event.compiler],
    ["Reason", event.reason && textBlock(event.reason)],
    ["Options", options.length > 0 && textBlock(options.join(" "))],
    ["Log", "log" in event && textBlock(details.texts[event.log], "source")],
    ["Source", event.kind === "compile" && !event.compiler && sourceOf(event)],
  );
}

function eventsTable(label, events, first) {
  const name = (text, event) => [
    shortened(text),
    event.kernels.length > 1 && muted(` +${countText(event.kernels.length - 1)}`),
  ];
  return table({
    label,
    rows: events,
    sortedBy: "Host time",
    first,
    detail: eventDetail,
    columns: [
      nameColumn("Code", eventName, name),
      events.some((event) => flagsOf(event).length) && {
        title: "Remarks",
        value: (event) => flagsOf(event).join() || "~",
        cell: (_, event) => flagsOf(event).map(tag),
      },
      { title: "Kind", kind: "minor", value: ({ kind }) => kind, cell: (kind) => [dot(kind), kind] },
      numberColumn("Start", (event) => event.at_ns, durationText),
      numberColumn("Host time", (event) => event.ns, durationText),
    ],
  });
}

function compilesSection() {
  const { events } = details;
  const compiled = totals.compiles || totals.framework_compiles;
  const cached = !compiled && kernels.some((kernel) => kernel.built === "loaded");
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
