// The run: the JSON report, and the details that tools/html/details.c adds to it.

const [report, details] = ["report", "details"].map((id) =>
  JSON.parse(document.getElementById(id).text),
);
const { totals, kernels } = report;
const isTimed = totals.gpu_ns !== null;

// Launches and GPU time add up alike, but for a time that was never measured.
const emptyTally = () => ({ launches: 0, timed_launches: 0, gpu_ns: null });

function addTally(tally, more) {
  tally.launches += more.launches;
  if (more.timed_launches) {
    tally.timed_launches += more.timed_launches;
    tally.gpu_ns += more.gpu_ns;
  }
}

const LAUNCHES = { title: "Launches", of: (tally) => tally.launches };
const GPU_TIME = { title: "GPU time", of: (tally) => tally.gpu_ns ?? 0 };
const weights = isTimed ? [GPU_TIME, LAUNCHES] : [LAUNCHES];

// A tally for each key, the heaviest first.
function talliesBy(rows, keyOf) {
  const tallies = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!tallies.has(key)) tallies.set(key, { key, rows: 0, ...emptyTally() });
    addTally(tallies.get(key), row);
    tallies.get(key).rows++;
  }
  return [...tallies.values()].sort((a, b) => weights[0].of(b) - weights[0].of(a));
}

const HUES = 6;
const origins = talliesBy(kernels, (kernel) => kernel.origin);
const hues = new Map(origins.slice(0, HUES).map((origin, i) => [origin.key, `hue-${i}`]));
const hueOf = (origin) => hues.get(origin) ?? "hue-rest";

// A range or a frame, after all that it is inside of.
function placePath(position) {
  const path = [];
  for (let place = details.places[position]; place; place = details.places[place.parent])
    path.push(place);
  return path.reverse();
}
