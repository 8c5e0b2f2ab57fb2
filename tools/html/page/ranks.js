// The ranks of a job side by side, and every process.

const MOST_COMPARED = 8;

const distance = (rank) => rank.more + rank.fewer;
const oddRanks = details.ranks
  .filter((rank) => rank.differs)
  .sort((a, b) => distance(b) - distance(a));

// `runs` are pairs: launches, and how many ranks in a row had as many.
function launchesAt(runs, position) {
  return runs.find(([, length]) => (position -= length) < 0)[0];
}

// Null where all ranks agree.
function rankFinding() {
  if (!oddRanks.length) return null;
  const [worst] = oddRanks;
  const { ranks } = details;
  const title =
    oddRanks.length > 1
      ? `${countText(oddRanks.length)} of ${countText(ranks.length)} ranks differ`
      : `Rank ${worst.rank} differs`;
  const others =
    ranks.length === 2 ? `rank ${ranks[0].rank}` : `the median of ${countText(ranks.length)} ranks`;
  const amounts = ["more", "fewer"]
    .filter((way) => worst[way])
    .map((way) => `${launchesText(worst[way])} ${way}`);
  return {
    evidence: `${title}: rank ${worst.rank} has ${amounts.join(" and ")} than ${others}, in ${counted(worst.differing_kernels, "kernel")}`,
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
    { role: "img", "aria-label": `${oddRanks.length} of ${ranks.length} ranks differ` },
    ranks.map(cell),
  );
}

function ranksTable(ranks) {
  const whole = { launches: sum(ranks, LAUNCHES.of) };
  const texts = (title, key, kind) => ({
    title,
    kind,
    value: (rank) => rank[key].join(", ") || null,
    cell: (rank) => shortened(rank[key].join(", "), 84),
  });
  const difference = (rank) => [
    rank.more > 0 && tag(`+${countText(rank.more)}`),
    rank.fewer > 0 && tag(`−${countText(rank.fewer)}`),
  ];
  return table({
    label: "Ranks",
    rows: [...oddRanks, ...ranks.filter((rank) => !rank.differs)],
    first: MOST_COMPARED,
    columns: [
      { title: "Rank", value: (rank) => rank.rank, cell: (rank) => String(rank.rank) },
      texts("Host", "hosts", "wide"),
      texts("Device", "devices", "code.minor"),
      oddRanks.length > 0 && { ...countColumn("Difference", distance), cell: difference },
      tallyColumns(whole, (rank) => (rank.differs ? "flagged" : "")).at(-1),
    ],
  });
}

// Launches of each kernel on each of `chosen`, marked where they differ from the first's.
function comparisonTable(ranks, chosen) {
  const positions = chosen.map((rank) => ranks.indexOf(rank));
  const rows = kernels.map((kernel, i) => {
    const counts = positions.map((position) => launchesAt(details.by_rank[i], position));
    return { kernel, counts, spread: Math.max(...counts) - Math.min(...counts) };
  });
  const column = ({ rank }, i) => ({
    ...countColumn(`Rank ${rank}`, (row) => row.counts[i]),
    isOdd: ({ counts }) => counts[i] !== counts[0],
  });
  return table({
    label: "Launches by rank",
    rows: rows.sort((a, b) => b.spread - a.spread),
    columns: [nameColumn("Kernel", (row) => row.kernel.label), ...chosen.map(column)],
  });
}

// Starts with a usual rank, then those that differ most.
function sideBySide(ranks) {
  const usual = ranks.filter((rank) => !rank.differs);
  const first = [...usual.slice(0, 1), ...oddRanks, ...usual.slice(1)].slice(0, MOST_COMPARED);
  const chosen = [first[0], ...first.slice(1).sort((a, b) => a.rank - b.rank)];
  const holder = element("div", comparisonTable(ranks, chosen));
  const problem = element("span.muted", { role: "status" });
  const oninput = ({ target }) => {
    const words = target.value.split(/[\s,]+/).filter(Boolean);
    const named = words.map((word) => ranks.find(({ rank }) => String(rank) === word));
    problem.textContent = named.includes(undefined)
      ? `There is no rank ${shortened(words[named.indexOf(undefined)], 20)}.`
      : named.length > 4 * MOST_COMPARED
        ? `Name at most ${4 * MOST_COMPARED} ranks.`
        : "";
    if (!problem.textContent)
      refilled(holder, comparisonTable(ranks, named.length ? named : chosen));
  };
  const input = element("input", {
    type: "text",
    value: chosen.map(({ rank }) => rank).join(", "),
    oninput,
  });
  return [
    element("h3", "Launches side by side"),
    ranks.length > MOST_COMPARED &&
      element("div.controls", element("label", "Ranks", input), problem),
    holder,
  ];
}

function processesTable() {
  const { processes } = report;
  const ending = ({ ended }) => (ended === "exit" ? ended : tag(ended));
  return table({
    label: "Processes",
    rows: processes,
    first: 5,
    detail: (process) =>
      facts(
        ["Command", wholeText(process.command)],
        ["Devices", process.devices.length > 0 && wholeText(process.devices.join("\n"))],
      ),
    columns: [
      nameColumn("Command", (process) => process.command),
      processes.some(({ rank }) => rank !== null) && {
        title: "Rank",
        value: ({ rank }) => rank,
        cell: ({ rank }) => String(rank),
      },
      {
        title: "Host",
        kind: "minor",
        value: ({ host }) => host,
        cell: ({ host }) => shortened(host, 40),
      },
      { title: "PID", kind: "minor", value: ({ pid }) => pid, cell: ({ pid }) => String(pid) },
      { title: "Ended", value: ({ ended }) => ended, cell: ending },
      tallyColumns(totals).at(-1),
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
    oddRanks.length
      ? findingCard(rankFinding())
      : element("p", `All ${countText(ranks.length)} ranks launched the same kernels as often.`),
    ranks.length > MOST_COMPARED && rankMap(ranks),
    ranksTable(ranks),
    kernels.length > 0 && sideBySide(ranks),
    element("h3", "Processes"),
    processesTable(),
  ];
}
