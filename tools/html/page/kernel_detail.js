// All that is known of one kernel.

const BUILT = {
  precompiled: "Precompiled",
  nvrtc: "Compiled by NVRTC in this run",
  loaded: "Loaded at run time, with no compile seen",
};

function shapesTable(kernel) {
  const extentColumn = (title, key) => ({
    title,
    value: (shape) => shape[key]?.reduce((a, b) => a * b) ?? null,
    cell: (shape) => extentText(shape[key]),
  });
  return table({
    label: "Shapes",
    rows: kernel.shapes,
    first: 5,
    columns: [
      extentColumn("Grid", "grid"),
      extentColumn("Block", "block"),
      {
        ...countColumn("Dynamic shared memory", (shape) => shape.shared_bytes),
        cell: (shape) => bytesText(shape.shared_bytes),
      },
      tallyColumns(kernel, () => hueOf(kernel.origin)).at(-1),
    ],
  });
}

// Null where no site has that key.
function sitesTable(kernel, sites, key, title) {
  if (!sites.some((site) => key in site)) return null;
  const nameOf = (row) =>
    placePath(row.key)
      .map((place) => place.name)
      .join("/") || `(no ${key})`;
  return table({
    label: title,
    rows: talliesBy(sites, (site) => site[key]),
    first: 5,
    columns: [nameColumn(title, nameOf), ...tallyColumns(kernel, () => hueOf(kernel.origin))],
  });
}

// One name may have been compiled from many sources.
function kernelSource(kernel, position) {
  const compiles = details.events.filter(
    (event) => event.kind === "compile" && event.kernels.includes(position),
  );
  const distinct = [...new Map(compiles.map((event) => [event.source, event])).values()];
  if (distinct.length > 1) return eventsTable("Sources", distinct, 5);
  if (distinct.length) return sourceOf(distinct[0]);
  return (
    kernel.built === "loaded" &&
    muted(
      withCode(
        "No compile was seen. If its code came from a cache, record with `--cold --sources`.",
      ),
    )
  );
}

function kernelDetail(kernel) {
  const position = kernels.indexOf(kernel);
  const sites = details.sites.filter((site) => site.kernel === position);
  const times = ["mean", "min", "max"].map(
    (figure) => `${figure} ${durationText(kernel[`gpu_${figure}_ns`])}`,
  );
  return facts(
    ["Name", wholeText(kernel.name)],
    ["Symbol", kernel.symbol !== kernel.name && wholeText(kernel.symbol, "muted")],
    [
      "Code",
      listed(
        BUILT[kernel.built],
        kernel.library && shortened(kernel.library),
        kernel.variants > 1 && counted(kernel.variants, "variant"),
      ),
    ],
    [
      "Launches",
      listed(
        countText(kernel.launches),
        kernel.from_graphs > 0 && `${countText(kernel.from_graphs)} from graphs`,
      ),
    ],
    [
      "GPU time",
      kernel.gpu_ns !== null && listed(...times, `${launchesText(kernel.timed_launches)} timed`),
    ],
    ["Shapes", kernel.shapes.length > 0 && shapesTable(kernel)],
    [
      "Called from",
      sitesTable(kernel, sites, "line", "Line") ??
        muted(withCode("No line is known. Record with `--stacks python` or `--stacks native`.")),
    ],
    ["Inside", sitesTable(kernel, sites, "range", "Range")],
    ["Through", sitesTable(kernel, sites, "call", "Library call")],
    ["Source", kernelSource(kernel, position)],
  );
}
