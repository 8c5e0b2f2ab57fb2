// Shows the details of one kernel, when its row is opened.

const BUILT = {
  precompiled: "Precompiled",
  nvrtc: "Compiled by NVRTC in this run",
  loaded: "Loaded at run time, with no compile seen",
};

function launchConfigsTable(kernel) {
  const extentColumn = (title, key) => ({
    title,
    value: (config) => config[key]?.reduce((a, b) => a * b) ?? null,
    cell: (_, config) => extentText(config[key]),
  });
  return table({
    label: "Launch configurations",
    rows: kernel.shapes,
    first: 5,
    columns: [
      extentColumn("Grid", "grid"),
      extentColumn("Block", "block"),
      numberColumn("Dynamic shared memory", (config) => config.shared_bytes, bytesText),
      launchesColumn(kernel, () => hueOf(kernel.origin)),
    ],
  });
}

// Lists the kernel's launches by line, range or library call. Returns null if that is unknown.
function sitesTable(kernel, sites, key, title) {
  if (!sites.some((site) => key in site)) return null;
  const nameOf = (row) => placeName(row.key, key);
  return table({
    label: title,
    rows: countsBy(sites, (site) => site[key]),
    first: 5,
    columns: [nameColumn(title, nameOf), ...shareColumns(kernel, () => hueOf(kernel.origin))],
  });
}

// Shows a table if kernels of this name were compiled from several sources.
function kernelSource(kernel, position) {
  const compiles = details.events.filter(
    (event) => event.kind === "compile" && event.kernels.includes(position),
  );
  const distinct = [...new Map(compiles.map((event) => [event.source, event])).values()];
  if (distinct.length > 1) return eventsTable("Sources", distinct, 5);
  if (distinct.length) return sourceOf(distinct[0]);
  if (kernel.built !== "loaded") return null;
  return mutedHint(
    "No compile was seen. If its code came from a cache, record with `--cold --sources`.",
  );
}

// The columns that src/census/tables/kernel_tables.h declares as resources.
function resourcesText(kernel) {
  const textOf = { bytes: bytesText, count: countText, fraction: (share) => shareText(share, 1) };
  const known = details.resource_columns.filter(({ key }) => kernel[key] !== null);
  return joinWithDots(
    ...known.map(({ key, title, unit }) => `${title}: ${(textOf[unit] ?? shortened)(kernel[key])}`),
  );
}

function kernelDetail(kernel) {
  const position = kernels.indexOf(kernel);
  const sites = details.sites.filter((site) => site.kernel === position);
  const times = ["mean", "min", "max"]
    .filter((figure) => kernel[`gpu_${figure}_ns`] !== null)
    .map((figure) => `${figure} ${durationText(kernel[`gpu_${figure}_ns`])}`);
  const library = kernel.library && shortened(kernel.library);
  const variants = kernel.variants > 1 && countWithNoun(kernel.variants, "variant");
  const fromGraphs = kernel.from_graphs > 0 && `${countText(kernel.from_graphs)} from graphs`;
  const timed = kernel.gpu_error_ns
    ? `${timeWithErrorText(kernel)} in all, from ${countWithNoun(kernel.gpu_samples, "sample")}`
    : `${launchesText(kernel.timed_launches)} timed`;
  const gpuTime = ["GPU time", kernel.gpu_ns !== null && joinWithDots(...times, timed)];
  const places = [
    [
      "Called from",
      sitesTable(kernel, sites, "line", "Line") ??
        mutedHint("No line is known. Record with `--stacks python` or `--stacks native`."),
    ],
    ["Inside", sitesTable(kernel, sites, "range", "Range")],
    ["Through", sitesTable(kernel, sites, "call", "Library call")],
  ];
  if (kernel.isGraph) {
    const about = "Each replay is timed whole. `--gpu-time` times the kernels in it.";
    const replays = ["Replays", countText(kernel.timed_launches)];
    return facts(["Graph", withCode(about)], replays, gpuTime, ...places);
  }
  return facts(
    ["Name", textBlock(kernel.name)],
    ["Symbol", kernel.symbol !== kernel.name && textBlock(kernel.symbol, "muted")],
    ["Code", joinWithDots(BUILT[kernel.built], library, variants)],
    ["Launches", joinWithDots(countText(kernel.launches), fromGraphs)],
    gpuTime,
    ["Resources", resourcesText(kernel)],
    ["Launch configurations", kernel.shapes.length > 0 && launchConfigsTable(kernel)],
    ...places,
    ["Source", kernelSource(kernel, position)],
  );
}
