// Loads the page's data: the JSON report, and the details that details.c adds to it.

const [report, details] = ["report", "details"].map((id) =>
  JSON.parse(document.getElementById(id).text),
);
const { totals } = report;
const isTimed = totals.gpu_ns !== null;
const isSampled = report.gpu_time_source === "sampled";

// A sampled graph has a row with the time of its whole replays. Its kernels have the launches.
const GRAPH_ROW = { isGraph: true, origin: "graph", launches: 0, shapes: [] };
const kernels = [...report.kernels, ...report.graphs.map((graph) => ({ ...GRAPH_ROW, ...graph }))];
const biases = new Map(details.biases.map((ns, i) => [kernels[i], ns]));
const idleNs = sum(details.sites, (site) => site.idle_ns ?? 0);

// Counts are launches, GPU time and idle time. GPU time stays null until some is added.
const emptyCounts = () => ({
  launches: 0,
  timed_launches: 0,
  gpu_ns: null,
  gpu_error_ns: 0,
  gpu_bias_ns: 0,
  idle_ns: 0,
});

// The chance parts of errors add up as squares, and the biases as they are.
function addError(counts, more) {
  const bias = more.gpu_bias_ns ?? biases.get(more);
  const chance = Math.hypot(counts.gpu_error_ns - counts.gpu_bias_ns, more.gpu_error_ns - bias);
  counts.gpu_bias_ns += bias;
  counts.gpu_error_ns = chance + counts.gpu_bias_ns;
}

// The launches behind a sample's own stack, and behind a whole graph, are counted elsewhere.
const knownLaunches = ({ launches, gpu_error_ns, idle_ns }) =>
  launches || (gpu_error_ns || idle_ns ? null : 0);

function addCounts(counts, more) {
  counts.launches += more.launches;
  counts.idle_ns += more.idle_ns ?? 0;
  if (more.gpu_error_ns) addError(counts, more);
  if (more.timed_launches || more.gpu_ns) {
    counts.timed_launches += more.timed_launches;
    counts.gpu_ns += more.gpu_ns;
  }
}

const LAUNCHES = { title: "Launches", of: (counts) => counts.launches };
const GPU_TIME = { title: "GPU time", of: (counts) => counts.gpu_ns ?? 0 };
const IDLE_TIME = { title: "Idle before", of: (counts) => counts.idle_ns ?? 0 };
const weights = isTimed ? [GPU_TIME, LAUNCHES] : [LAUNCHES];

// Sums the rows for each key, and sorts by GPU time or launches, largest first.
function countsBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, { key, rows: 0, ...emptyCounts() });
    addCounts(groups.get(key), row);
    groups.get(key).rows++;
  }
  return [...groups.values()].sort((a, b) => weights[0].of(b) - weights[0].of(a));
}

const HUES = 6;
const origins = countsBy(kernels, (kernel) => kernel.origin);
const kernelOrigins = new Set(report.kernels.map((kernel) => kernel.origin));
const hues = new Map(origins.slice(0, HUES).map((origin, i) => [origin.key, `hue-${i}`]));
const hueOf = (origin) => hues.get(origin) ?? "hue-rest";

// Returns a range or a frame with all its parents, outermost first.
function placePath(position) {
  const path = [];
  for (let place = details.places[position]; place; place = details.places[place.parent])
    path.push(place);
  return path.reverse();
}

function placeName(position, key) {
  const names = placePath(position).map((place) => place.name);
  return names.join("/") || `(no ${key})`;
}
