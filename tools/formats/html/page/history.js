// Draws the run over time. Intervals differ in length, so heights are rates and areas are amounts.

const SECOND_NS = 1e9;
const rateDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const shortDigits = new Intl.NumberFormat("en-US", { notation: "compact" });
const HISTORY_SERIES = [
  { key: "launches", title: "Launches", hue: "hue-0" },
  { key: "gpu_ns", title: "GPU time", hue: "hue-1", isTime: true },
  { key: "syncs", title: "Syncs", hue: "hue-2" },
  { key: "memcpys", title: "Memcpys", hue: "hue-3" },
  { key: "compiles", title: "Compiles", hue: "hue-4" },
  { key: "live_bytes", title: "Memory", hue: "hue-5", isLevel: true },
];

const rateOf = (interval, key) => (interval[key] * SECOND_NS) / interval.ns;

// Returns the least of 1, 2, 5, 10, 20, … or 0.5, 0.2, … that is not below `value`.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 5, 10].find((factor) => factor * power >= value * 0.999) * power;
}

// Formats a time of day, with the date in a run of more than a day.
function clockText(ns, runNs) {
  const date = runNs > 86_400 * SECOND_NS ? { month: "short", day: "numeric" } : {};
  const time = { hour: "2-digit", minute: "2-digit", ...(date.day ? {} : { second: "2-digit" }) };
  return new Date(Math.round(ns / 1e6)).toLocaleString("en-GB", { ...date, ...time });
}

// Returns round times between `startNs` and `startNs + runNs`.
function clockTicks(startNs, runNs) {
  const seconds = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200];
  const least = runNs / 5 / SECOND_NS;
  const days = roundUp(least / 86_400);
  const step = (seconds.find((each) => each >= least) ?? 86_400 * days) * SECOND_NS;
  const first = Math.ceil(startNs / step);
  return Array.from({ length: 6 }, (_, i) => (first + i) * step).filter(
    (ns) => ns - startNs > 0.04 * runNs && ns - startNs < 0.96 * runNs,
  );
}

function intervalPanel(interval, series, runNs) {
  const figure = ({ key, isTime, isLevel }) => {
    if (interval[key] === null) return "Not measured";
    if (isLevel) return `${bytesText(interval[key])} at its end`;
    const rate = rateOf(interval, key);
    return isTime
      ? `${isSampled ? "about " : ""}${durationText(interval[key])} (${durationText(rate)}/s)`
      : `${countText(interval[key])} (${rateDigits.format(rate)}/s)`;
  };
  const kernelLine = ({ kernel, launches, gpu_ns }) => [
    element("code", dot(hueOf(kernels[kernel].origin)), shortened(kernels[kernel].label)),
    muted(joinWithDots(gpu_ns && durationText(gpu_ns), launches > 0 && launchesText(launches))),
  ];
  return [
    element("h3", `${clockText(interval.start_ns, runNs)}, for ${durationText(interval.ns)}`),
    element(
      "p.legend",
      series.map((each) => element("span", dot(each.hue), `${each.title} ${figure(each)}`)),
    ),
    element("div.top-kernels", interval.kernels.map(kernelLine)),
  ];
}

function historySection() {
  const intervals = details.history;
  const series = HISTORY_SERIES.filter(({ key }) => intervals.some((interval) => interval[key]));
  if (intervals.length < 2 || !series.length) return null;
  const startNs = intervals[0].start_ns;
  const runNs = sum(intervals, (interval) => interval.ns);
  const x = (ns) => ((PLOT * (ns - startNs)) / runNs).toFixed(2);
  const box = ({ start_ns, ns }, share) =>
    `M${x(start_ns)} ${PLOT}V${(PLOT * (1 - share)).toFixed(1)}H${x(start_ns + ns)}V${PLOT}Z`;
  // A run may start or end in the last moments of a second. Such a sliver must not set the scale.
  const leastNs = Math.min(SECOND_NS / 2, runNs / 10);
  const cursors = [];

  const row = ({ key, title, hue, isTime, isLevel }) => {
    const steadyRate = (interval) => (interval[key] * SECOND_NS) / Math.max(interval.ns, leastNs);
    const height = (interval) => (isLevel ? interval[key] : rateOf(interval, key));
    const top = isLevel ? largest(intervals, height) : roundUp(largest(intervals, steadyRate));
    const bars = intervals
      .filter((interval) => interval[key])
      .map((interval) => box(interval, Math.min(Math.max(height(interval) / top, 0.02), 1)));
    const unknown = intervals.filter((interval) => interval[key] === null);
    const scale = isTime ? tickText(top) : (top < 1 ? rateDigits : shortDigits).format(top);
    cursors.push(element("path.cursor"));
    return [
      element(
        "div.series",
        element("span", title),
        muted(isLevel ? `0 to ${bytesText(top)}` : `0 to ${scale}/s`),
      ),
      plot(
        "rates",
        element("path.unknown", { d: unknown.map((interval) => box(interval, 1)).join("") }),
        element(`path.bars.${hue}`, { d: bars.join("") }),
        cursors.at(-1),
      ),
    ];
  };

  const panel = element("div.interval");
  const ticks = clockTicks(startNs, runNs).map((ns) =>
    element("span", { style: { left: percent(ns - startNs, runNs) } }, clockText(ns, runNs)),
  );
  const timeAxis = element("div.axis.clock", ticks);
  const chart = element(
    "figure.chart.history",
    {
      role: "slider",
      tabindex: 0,
      "aria-label": "Interval of the run",
      "aria-valuemin": 1,
      "aria-valuemax": intervals.length,
      onpointermove,
      onpointerdown: onpointermove,
      onkeydown,
    },
    series.map(row),
    element("span"),
    timeAxis,
  );
  let current;

  function select(position) {
    if (position === current || !intervals[position]) return;
    current = position;
    cursors.forEach((cursor) => cursor.setAttribute("d", box(intervals[position], 1)));
    replaceContent(panel, intervalPanel(intervals[position], series, runNs));
    chart.setAttribute("aria-valuenow", position + 1);
    const parts = [panel.firstChild, ...panel.querySelectorAll(".legend > *, code")];
    chart.setAttribute("aria-valuetext", parts.map((part) => part.textContent).join("; "));
  }

  function onpointermove({ clientX }) {
    const { left, width } = timeAxis.getBoundingClientRect();
    const ns = startNs + ((clientX - left) / width) * runNs;
    select(intervals.findLastIndex((interval) => interval.start_ns <= ns));
  }

  function onkeydown(event) {
    const last = intervals.length - 1;
    const to = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    select(to);
  }

  const most = largest(intervals, weights[0].of);
  select(intervals.findIndex((interval) => weights[0].of(interval) === most));
  const hasUnknown = isTimed && intervals.some((interval) => interval.gpu_ns === null);
  const help = `Heights are rates${series.at(-1).isLevel ? ", except for memory" : ""}. ${hasUnknown ? "Grey was not measured. " : ""}Point at an interval, or use the arrow keys, for its top kernels.`;
  return [element("p.legend", help), chart, panel];
}
