// Compares the ranks of a job, and lists every process.

const RANKS_SHOWN = 8;
const RANK_COLUMN = { title: "Rank", value: (row) => row.rank, cell: String };

const distance = (rank) => rank.more + rank.fewer;
const differingRanks = details.ranks
  .filter((rank) => rank.differs)
  .sort((a, b) => distance(b) - distance(a));

// `runs` is run-length encoded: pairs of a launch count and how many ranks in a row have it.
function launchesAt(runs, position) {
  return runs.find(([, length]) => (position -= length) < 0)[0];
}

// Describes the rank that differs most. Returns null if all ranks agree.
function rankFinding() {
  if (!differingRanks.length) return null;
  const [worst] = differingRanks;
  const { ranks } = details;
  const title =
    differingRanks.length > 1
      ? `${countText(differingRanks.length)} of ${countText(ranks.length)} ranks differ`
      : `Rank ${worst.rank} differs`;
  const others =
    ranks.length === 2 ? `rank ${ranks[0].rank}` : `the median of ${countText(ranks.length)} ranks`;
  const amounts = ["more", "fewer"]
    .filter((way) => worst[way])
    .map((way) => `${launchesText(worst[way])} ${way}`);
  return {
    evidence: `${title}: rank ${worst.rank} has ${amounts.join(" and ")} than ${others}, in ${countWithNoun(worst.differing_kernels, "kernel")}`,
    place: worst.largest_differences[0].label,
  };
}

function rankMap(ranks) {
  const cell = (rank) =>
    element(rank.differs ? "span.flagged" : "span", {
      title: `Rank ${rank.rank}: ${launchesText(rank.launches)}`,
    });
  return element(
    "figure.rank-map",
    { role: "img", "aria-label": `${differingRanks.length} of ${ranks.length} ranks differ` },
    ranks.map(cell),
  );
}

function ranksTable(ranks) {
  const whole = { launches: sum(ranks, LAUNCHES.of) };
  const texts = (title, key, kind) => ({
    title,
    kind,
    value: (rank) => rank[key].join(", ") || null,
    cell: (text) => shortened(text, 84),
  });
  const difference = (_, rank) => [
    rank.more > 0 && tag(`+${countText(rank.more)}`),
    rank.fewer > 0 && tag(`−${countText(rank.fewer)}`),
  ];
  return table({
    label: "Ranks",
    rows: [...differingRanks, ...ranks.filter((rank) => !rank.differs)],
    first: RANKS_SHOWN,
    columns: [
      RANK_COLUMN,
      texts("Machine", "hosts", "wide"),
      texts("Device", "devices", "code.minor"),
      differingRanks.length > 0 && numberColumn("Difference", distance, difference),
      launchesColumn(whole, (rank) => (rank.differs ? "flagged" : "")),
    ],
  });
}

// Lists each kernel's launches on the `chosen` ranks, and marks differences from the first rank.
function comparisonTable(ranks, chosen) {
  const positions = chosen.map((rank) => ranks.indexOf(rank));
  const rows = report.kernels.map((kernel, i) => {
    const counts = positions.map((position) => launchesAt(details.by_rank[i], position));
    return { kernel, counts, spread: Math.max(...counts) - Math.min(...counts) };
  });
  const column = ({ rank }, i) => ({
    ...numberColumn(`Rank ${rank}`, (row) => row.counts[i]),
    differs: ({ counts }) => counts[i] !== counts[0],
  });
  return table({
    label: "Launches by rank",
    rows: rows.sort((a, b) => b.spread - a.spread),
    columns: [nameColumn("Kernel", (row) => row.kernel.label), ...chosen.map(column)],
  });
}

// At first it shows one typical rank, and the ranks that differ most.
function sideBySide(ranks) {
  const typical = ranks.filter((rank) => !rank.differs);
  const ordered = [...typical.slice(0, 1), ...differingRanks, ...typical.slice(1)];
  const first = ordered.slice(0, RANKS_SHOWN);
  const chosen = [first[0], ...first.slice(1).sort((a, b) => a.rank - b.rank)];
  const holder = element("div", comparisonTable(ranks, chosen));
  const problem = element("span.muted", { role: "status" });
  const oninput = ({ target }) => {
    const words = target.value.split(/[\s,]+/).filter(Boolean);
    const named = words.map((word) => ranks.find(({ rank }) => String(rank) === word));
    problem.textContent = named.includes(undefined)
      ? `There is no rank ${shortened(words[named.indexOf(undefined)], 20)}.`
      : named.length > 4 * RANKS_SHOWN
        ? `Name at most ${4 * RANKS_SHOWN} ranks.`
        : "";
    if (!problem.textContent)
      replaceContent(holder, comparisonTable(ranks, named.length ? named : chosen));
  };
  const input = element("input", {
    type: "text",
    value: chosen.map(({ rank }) => rank).join(", "),
    oninput,
  });
  return [
    element("h3", "Launches side by side"),
    ranks.length > RANKS_SHOWN &&
      element("div.controls", element("label", "Ranks", input), problem),
    holder,
  ];
}

function processesTable() {
  const { processes } = report;
  const ending = (ended) => (ended === "exit" ? ended : tag(ended));
  const machine = (host) => shortened(host, 40);
  return table({
    label: "Processes",
    rows: processes,
    first: 5,
    detail: (process) =>
      facts(
        ["Command", textBlock(process.command)],
        ["Devices", process.devices.length > 0 && textBlock(process.devices.join("\n"))],
      ),
    columns: [
      nameColumn("Command", (process) => process.command),
      processes.some(({ rank }) => rank !== null) && RANK_COLUMN,
      { title: "Machine", kind: "minor", value: ({ host }) => host, cell: machine },
      { title: "PID", kind: "minor", value: ({ pid }) => pid, cell: String },
      { title: "Ended", value: ({ ended }) => ended, cell: ending },
      launchesColumn(totals),
    ],
  });
}

function ranksSection() {
  const { ranks } = details;
  if (ranks.length < 2)
    return [
      processesTable(),
      hint("Under `torchrun`, `mpirun` or `srun`, a job’s ranks are compared here."),
    ];
  return [
    differingRanks.length
      ? findingCard(rankFinding())
      : element("p", `All ${countText(ranks.length)} ranks have the same launch counts.`),
    ranks.length > RANKS_SHOWN && rankMap(ranks),
    ranksTable(ranks),
    report.kernels.length > 0 && sideBySide(ranks),
    element("h3", "Processes"),
    processesTable(),
  ];
}
