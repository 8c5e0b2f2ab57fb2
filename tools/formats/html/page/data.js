// Loads the page's data: the JSON report, and the details that details.c adds to it.

const [report, details] = ["report", "details"].map((id) =>
  JSON.parse(document.getElementById(id).text),
);
const { totals, kernels } = report;
const isTimed = totals.gpu_ns !== null;

// Counts are launches and GPU time. The time stays null until a timed launch is added.
const emptyCounts = () => ({ launches: 0, timed_launches: 0, gpu_ns: null });

function addCounts(counts, more) {
  counts.launches += more.launches;
  if (more.timed_launches) {
    counts.timed_launches += more.timed_launches;
    counts.gpu_ns += more.gpu_ns;
  }
}

const LAUNCHES = { title: "Launches", of: (counts) => counts.launches };
const GPU_TIME = { title: "GPU time", of: (counts) => counts.gpu_ns ?? 0 };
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
const hues = new Map(origins.slice(0, HUES).map((origin, i) => [origin.key, `hue-${i}`]));
const hueOf = (origin) => hues.get(origin) ?? "hue-rest";

// Returns a range or a frame with all its parents, outermost first.
function placePath(position) {
  const path = [];
  for (let place = details.places[position]; place; place = details.places[place.parent])
    path.push(place);
  return path.reverse();
}
