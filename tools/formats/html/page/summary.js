// Shows the summary: the command, the totals, notes on how exact they are, and the findings.

function runHeading() {
  const { processes } = report;
  const lead =
    processes.find((process) => process.rank === 0) ??
    processes.reduce((a, b) => (b.launches > a.launches ? b : a));
  // The program's folder is left out, since the table of processes shows it.
  const typed = details.command ?? lead.command;
  const command = shortened(typed.replace(/^\S*\//, "")) || "(no command)";
  document.title = `${shortened(command, 80)} · kprof`;

  const hosts = new Set(processes.map((process) => process.host));
  const endedAs = (ending, words) => {
    const count = processes.filter((process) => process.ended === ending).length;
    return count > 0 && [" ", tag(processes.length > 1 ? `${countText(count)} ${words}` : words)];
  };
  const started = new Date(details.started_ms).toLocaleString("en-GB", {
    year: "numeric",
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    timeZoneName: "short",
  });
  const { from_ns, to_ns } = report.scope;
  const about = joinWithDots(
    started,
    to_ns && `only the ${durationText(to_ns - from_ns)} from ${clockText(from_ns, to_ns - details.started_ms * 1e6)}`,
    hosts.size > 1 ? countWithNoun(hosts.size, "machine") : shortened(lead.host),
    details.ranks.length > 0 && countWithNoun(details.ranks.length, "rank"),
    countWithNoun(processes.length, "process", "processes"),
  );
  const endings = [endedAs("cut short", "cut short"), endedAs("running", "still running")];
  const heading = element(command.length > 80 ? "h1.long" : "h1", command);
  return element("div", heading, element("p.muted", about, endings));
}

function totalTiles() {
  const tile = (title, figure, remark) =>
    element(
      "div",
      element("dt", title),
      figure ? element("dd.total", figure) : element("dd.total.absent", "Not measured"),
      element("dd.muted", remark),
    );
  const timedTile = (title, count, ns, failed = 0) => {
    const time = count + failed > 0 && durationText(ns);
    const failures = failed > 0 && `${countText(failed)} failed`;
    return tile(title, countText(count), joinWithDots(time, failures));
  };
  const atLeast = report.exact ? "" : "≥ ";
  const whyUntimed = details.asked_for_gpu_time
    ? "Although it was requested"
    : "Needs `--sample` or `--gpu-time`";
  const hasBusyTime = totals.busy_ns !== null;
  const wallRemark = !report.scope.to_ns && "since the first launch";
  const gpus = details.gpus > 1 && `mean of ${countText(details.gpus)} GPUs`;
  const timeRemark = isSampled
    ? `${errorText(totals)}, sampled`
    : `${durationText(totals.gpu_mean_ns)} per launch`;
  return element(
    hasBusyTime ? "dl.totals.eight" : "dl.totals",
    hasBusyTime && [
      tile("Wall time", durationText(totals.wall_ns), wallRemark),
      tile(
        "GPU busy",
        shareText(totals.busy_ns, totals.wall_ns),
        joinWithDots(`idle for ${durationText(totals.idle_ns)}`, gpus),
      ),
    ],
    tile(
      "Launches",
      atLeast + countText(totals.launches),
      totals.graph_launches > 0 &&
        `${countText(totals.from_graphs)} from ${countWithNoun(totals.graph_launches, "graph launch", "graph launches")}`,
    ),
    tile(
      "Kernels",
      atLeast + countText(totals.kernels),
      !details.filter &&
        kernelOrigins.size > 0 &&
        `from ${countWithNoun(kernelOrigins.size, "origin")}`,
    ),
    isTimed
      ? tile("GPU time", gpuTimeText(totals), timeRemark)
      : tile("GPU time", null, withCode(whyUntimed)),
    timedTile("NVRTC compiles", totals.compiles, totals.compile_ns, totals.failed_compiles),
    timedTile("Loads", totals.loads, totals.load_ns, totals.failed_loads),
    timedTile("Syncs", totals.waits.count, totals.waits.host_ns),
  );
}

function notesPanel() {
  // The notes after these are only about the JSON format.
  const notes = report.notes.slice(0, details.reader_notes);
  if (details.filter)
    notes.unshift(
      `Only kernels that match “${details.filter}” are listed. Totals and shares are those of the whole run.`,
    );
  if (totals.refused)
    notes.push(
      `${countWithNoun(totals.refused, "failed launch", "failed launches")} ${totals.refused === 1 ? "is" : "are"} not counted; the list follows the kernels.`,
    );
  if (report.exact && !notes.length) return null;
  return element(
    report.exact ? "div.notes" : "div.notes.inexact",
    element("h2", report.exact ? "Notes" : "Not exact: some counts are a lower bound"),
    element(
      "ul",
      notes.map((note) => element("li", shortened(note, 2000))),
    ),
  );
}

function troublePanel() {
  const titles = {
    faulted: "A kernel faulted",
    "out of memory": "Out of memory",
    behind: "A rank is behind",
    blocked: "Inside a CUDA call",
  };
  const stories = report.stories.slice(0, 10);
  return (
    stories.length > 0 &&
    element(
      "div.notes.trouble",
      element("h2", titles[stories[0].state]),
      element(
        "ul",
        stories.map((story) => element("li", shortened(story.text, 2000))),
      ),
      element("p", withCode("`kprof why` says more.")),
    )
  );
}

// The text of `evidence` starts with a title and a colon.
function findingCard({ evidence, place, advice, at_stake_ns: ns, share, measured }) {
  const sentence = (text) => `${shortened(text[0].toUpperCase() + text.slice(1), 2000)}.`;
  const [, title, figures] = evidence.match(/^(?:(.*?): )?(.*)$/s);
  const ofRun = share ? `, ${shareText(share, 1)} of the run's ${durationText(ns / share)}` : "";
  return element(
    "article.finding",
    element("h3", title),
    element("p", sentence(figures).replace(/(\d) us\b/g, "$1 µs")),
    ns && element("p", `At stake: ${measured ? "" : "perhaps "}${durationText(ns)}${ofRun}.`),
    place && element("p", code(place)),
    advice && element("p.muted", sentence(advice)),
  );
}

function findingCards() {
  const cards = [...report.findings, rankFinding()].filter(Boolean).map(findingCard);
  return (
    cards.length > 0 && element("div", element("h2", "Findings"), element("div.findings", cards))
  );
}

const summarySection = () => [
  runHeading(),
  troublePanel(),
  totalTiles(),
  notesPanel(),
  findingCards(),
];
