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
  const nameOf = (row) =>
    placePath(row.key)
      .map((place) => place.name)
      .join("/") || `(no ${key})`;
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
  const times = ["mean", "min", "max"].map(
    (figure) => `${figure} ${durationText(kernel[`gpu_${figure}_ns`])}`,
  );
  const library = kernel.library && shortened(kernel.library);
  const variants = kernel.variants > 1 && countWithNoun(kernel.variants, "variant");
  const fromGraphs = kernel.from_graphs > 0 && `${countText(kernel.from_graphs)} from graphs`;
  const timed = `${launchesText(kernel.timed_launches)} timed`;
  return facts(
    ["Name", textBlock(kernel.name)],
    ["Symbol", kernel.symbol !== kernel.name && textBlock(kernel.symbol, "muted")],
    ["Code", joinWithDots(BUILT[kernel.built], library, variants)],
    ["Launches", joinWithDots(countText(kernel.launches), fromGraphs)],
    ["GPU time", kernel.gpu_ns !== null && joinWithDots(...times, timed)],
    ["Resources", resourcesText(kernel)],
    ["Launch configurations", kernel.shapes.length > 0 && launchConfigsTable(kernel)],
    [
      "Called from",
      sitesTable(kernel, sites, "line", "Line") ??
        mutedHint("No line is known. Record with `--stacks python` or `--stacks native`."),
    ],
    ["Inside", sitesTable(kernel, sites, "range", "Range")],
    ["Through", sitesTable(kernel, sites, "call", "Library call")],
    ["Source", kernelSource(kernel, position)],
  );
}
