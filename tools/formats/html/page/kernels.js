// Shows the table of kernels, and filters it by search words and by origin.

const search = element("input", {
  type: "search",
  placeholder: "Search by name, origin or library",
  "aria-label": "Search kernels",
  "aria-keyshortcuts": "/",
  spellcheck: false,
});
const originFilter = element("span");
let kernelTable, chosenOrigin, searchTexts;

// Keeps the kernels that contain every search word. Case is ignored.
function filterKernels() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const textOf = (k) => [k.label, k.name, k.symbol, k.origin, k.library].join(" ").toLowerCase();
  searchTexts ??= new Map(kernels.map((kernel) => [kernel, textOf(kernel)]));
  kernelTable.keepOnly(
    (kernel) =>
      (chosenOrigin ?? kernel.origin) === kernel.origin &&
      words.every((word) => searchTexts.get(kernel).includes(word)),
  );
}

// Shows only the kernels of one origin, or all kernels for null.
function showOrigin(origin) {
  chosenOrigin = origin;
  replaceContent(
    originFilter,
    origin !== null && [
      dot(hueOf(origin)),
      `Only ${shortened(origin, 60)} `,
      action("Show all origins", () => showOrigin(null)),
    ],
  );
  filterKernels();
  search.focus({ preventScroll: true });
  document.getElementById("kernels").scrollIntoView();
}

function focusSearchOnSlash(event) {
  const isTyping = event.target.matches("input:not([type=checkbox])");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping) return;
  event.preventDefault();
  search.focus();
}

function uncountedTables() {
  const columns = [
    nameColumn("Kernel", (row) => row.label),
    { title: "Error", kind: "code", value: (row) => row.error },
    numberColumn("Times", (row) => row.count),
  ];
  return [
    report.refused.length > 0 && [
      element("h3", "Failed launches, which are not counted"),
      table({ label: "Failed launches", rows: report.refused, columns }),
    ],
    totals.captured > 0 &&
      element(
        "p.muted",
        `Capturing ${launchesText(totals.captured)} into graphs ran nothing. They count each time a graph is launched.`,
      ),
  ];
}

function kernelsSection() {
  if (!kernels.length) {
    const why = details.filter
      ? "No kernel matches the filter."
      : `No kernel launches${report.exact ? "" : " were recorded"}. If you expected some, \`kprof doctor\` says what works on a machine.`;
    return [hint(why), uncountedTables()];
  }
  kernelTable = table({
    label: "Kernels",
    rows: kernels,
    sortedBy: weights[0].title,
    first: 15,
    detail: kernelDetail,
    columns: [
      nameColumn("Kernel", (kernel) => kernel.label),
      {
        title: "Origin",
        kind: "minor",
        value: (kernel) => kernel.origin,
        cell: (origin) => [dot(hueOf(origin)), shortened(origin, 24)],
      },
      isTimed
        ? numberColumn("Mean", (kernel) => kernel.gpu_mean_ns, durationText, "minor")
        : {
            title: "Grid / block",
            kind: "minor",
            value: ({ shapes }) => (shapes.length ? launchConfigText(shapes[0]) : null),
            cell: (first, { shapes }) => [first, shapes[1] && muted(` +${shapes.length - 1}`)],
          },
      ...shareColumns(totals, (kernel) => hueOf(kernel.origin)),
    ],
  });
  search.addEventListener("input", filterKernels);
  document.addEventListener("keydown", focusSearchOnSlash);
  return [element("div.controls", search, originFilter), kernelTable, uncountedTables()];
}
