// Draws the total time of compiles, links and loads as it grows, with a strip of events for each.

const PLOT = 1000; // a plot's width and height; it has one column for each unit
const EVENT_KINDS = { compile: "Compiles", link: "Links", load: "Loads" };

// Returns round tick values from 0 to at least `max`, in at most `steps` steps.
function roundTicks(max, steps) {
  const rough = Math.max(max / steps, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  return Array.from({ length: Math.max(Math.ceil(max / step), 1) + 1 }, (_, i) => i * step);
}

const tickText = (ns) => (ns ? durationText(ns).replace(/(\.\d*[1-9])0+ |\.0+ /, "$1 ") : "0");

function axis(name, side, ticks) {
  return element(
    `div.axis.${name}`,
    ticks.map((ns) =>
      element("span", { style: { [side]: percent(ns, ticks.at(-1)) } }, tickText(ns)),
    ),
  );
}

function plot(kind, ...paths) {
  return element(
    `div.plot.${kind}`,
    element("svg", { viewBox: `0 0 ${PLOT} ${PLOT}`, preserveAspectRatio: "none" }, paths),
  );
}

// Returns how much of each plot column the events fill. It is more than 1 where they overlap.
function timeByColumn(events, columnNs) {
  const columns = new Float64Array(PLOT);
  for (const { at_ns, ns } of events) {
    const [start, end] = [at_ns / columnNs, (at_ns + Math.max(ns, 1)) / columnNs];
    for (let x = Math.floor(start); x < Math.min(end, PLOT); x++)
      columns[x] += Math.min(end, x + 1) - Math.max(start, x);
  }
  return [...columns];
}

// Draws a mark where an event ran, and a gap before each long event. A tooltip names the nearest.
function eventStrip(title, kind, events, columnNs) {
  const bars = (xs) => [...xs].map((x) => `M${x} 0h1V${PLOT}h-1Z`).join("");
  const busy = timeByColumn(events, columnNs).flatMap((taken, x) => (taken ? [x] : []));
  const long = events.filter((event) => event.ns > 6 * columnNs);
  const gaps = new Set(long.map((event) => Math.floor(event.at_ns / columnNs)));
  const strip = plot(
    "strip",
    element(`path.marks.${kind}`, { d: bars(busy) }),
    element("path.gaps", { d: bars(gaps) }),
  );
  strip.addEventListener("pointermove", ({ clientX }) => {
    const { left, width } = strip.getBoundingClientRect();
    const ns = ((clientX - left) / width) * PLOT * columnNs;
    const distanceTo = (event) => Math.max(event.at_ns - ns, ns - event.at_ns - event.ns);
    const nearest = events.reduce((a, b) => (distanceTo(b) < distanceTo(a) ? b : a));
    strip.title = `${shortened(eventName(nearest))}: ${durationText(nearest.ns)}, at ${durationText(nearest.at_ns)}`;
  });
  return [element("span", title), strip];
}

function compileChart(events) {
  const endNs = largest(events, (event) => event.at_ns + event.ns + 1);
  const times = roundTicks(endNs, 6);
  const columnNs = times.at(-1) / PLOT;
  const series = Object.keys(EVENT_KINDS)
    .map((kind) => ({ kind, own: events.filter((event) => event.kind === kind) }))
    .filter(({ own }) => own.length)
    .map(({ kind, own }) => ({ kind, own, ns: sum(own, (event) => event.ns) }));
  const amounts = roundTicks(Math.max(...series.map(({ ns }) => ns)), 4);
  const height = (ns) => (PLOT * (1 - ns / amounts.at(-1))).toFixed(1);

  const growth = ({ kind, own }) => {
    let ns = 0;
    const line = `M0 ${PLOT}${timeByColumn(own, columnNs)
      .map((taken, x) => `L${x + 1} ${height((ns += taken * columnNs))}`)
      .join("")}`;
    return [
      element(`path.area.${kind}`, { d: `${line}V${PLOT}Z` }),
      element(`path.${kind}`, { d: line }),
    ];
  };

  const grid = element("path.grid", {
    d: amounts.map((ns) => `M0 ${height(ns)}H${PLOT}`).join(""),
  });
  const late = events.filter((event) => event.late);
  const callsIn = (rows) => sum(rows, (event) => event.count ?? 1);
  const caption = ({ kind, own, ns }) => `${countWithNoun(callsIn(own), kind)}, ${durationText(ns)}`;
  return [
    element(
      "p.legend",
      series.map((each) => element("span", dot(each.kind), caption(each))),
      late.length > 0 && element("span", dot("flagged"), `${countText(callsIn(late))} late`),
      element("span.help", "Host time spent so far, against time since the start"),
    ),
    element(
      "figure.chart",
      { role: "img", "aria-label": `Over time: ${series.map(caption).join("; ")}` },
      axis("y", "bottom", amounts),
      plot("growth", grid, series.map(growth)),
      series.map(({ kind, own }) => eventStrip(EVENT_KINDS[kind], kind, own, columnNs)),
      late.length > 0 && eventStrip("Late", "flagged", late, columnNs),
      element("span"),
      axis("x", "left", times),
    ),
  ];
}
