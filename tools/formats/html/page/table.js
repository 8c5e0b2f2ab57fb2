// Draws a sortable table whose rows can be opened. It draws more rows only on request.
//
// A column has a `title`; `value(row)`, which is the sort key, or null if not measured;
// `cell(value, row)`, which defaults to the value; and `kind`, its CSS classes. Columns that are
// false are skipped. Rows start in the given order, or largest first in the column `sortedBy`.

const MORE_ROWS = 100;
const collator = new Intl.Collator("en", { numeric: true });

function sortedRows(rows, column, direction) {
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
  return rows
    .map((row) => [column.value(row), row])
    .sort(([a], [b]) =>
      a === null || b === null ? (a === null) - (b === null) : direction * compare(a, b),
    )
    .map(([, row]) => row);
}

function tableCell(column, row) {
  const value = column.value(row);
  const cell = column.cell ?? (typeof value === "string" ? (text) => shortened(text) : countText);
  const content =
    value === null ? muted({ title: "Not measured" }, NOT_MEASURED) : cell(value, row);
  return element(`td.${column.kind ?? ""}.${column.differs?.(row) ? "differs" : ""}`, content);
}

// The row's widest cell becomes the button that opens it.
function makeOpenable(line, detail) {
  const cell = line.querySelector(".wide");
  const opener = element("button.opener", { "aria-expanded": false }, [...cell.childNodes]);
  cell.append(opener);
  line.classList.add("opens");
  line.addEventListener("click", (event) => {
    const isSelecting =
      event.detail && line.contains(getSelection().anchorNode) && !getSelection().isCollapsed;
    if (isSelecting) return;
    const isOpen = line.classList.toggle("open");
    opener.setAttribute("aria-expanded", isOpen);
    if (isOpen)
      line.after(element("tr.detail", element("td", { colspan: line.cells.length }, detail())));
    else line.nextSibling.remove();
  });
}

// Returns an element with a method `keepOnly(test)`, which filters its rows.
function table({ label, columns, rows, sortedBy, first = 10, detail }) {
  columns = columns.filter(Boolean);
  const body = element("tbody");
  const status = element("span", { role: "status" });
  const more = action("Show more", showMore);
  const foot = element("div.table-foot", status, more);
  let sorted = columns.find((column) => column.title === sortedBy);
  let direction = -1;
  let wanted = () => true;
  let kept, drawn;

  const heads = columns.map((column) =>
    element(
      `th.${column.kind ?? ""}`,
      { scope: "col" },
      element("button", { onclick: () => sort(column) }, column.title),
    ),
  );

  function drawRows(count) {
    const lines = kept.slice(drawn, drawn + count).map((row) => {
      const line = element(
        "tr",
        columns.map((column) => tableCell(column, row)),
      );
      if (detail) makeOpenable(line, () => detail(row));
      return line;
    });
    appendContent(body, lines);
    drawn += lines.length;
    const found = kept.length < rows.length ? ` that match, out of ${countText(rows.length)}` : "";
    status.textContent = kept.length
      ? `${countText(drawn)} of ${countText(kept.length)}${found}`
      : "Nothing matches";
    more.hidden = drawn === kept.length;
    foot.hidden = rows.length <= first && !found;
    return lines;
  }

  // The button may be hidden now, so the focus moves to the new rows.
  function showMore() {
    const [line] = drawRows(MORE_ROWS);
    line.tabIndex = -1;
    (line.querySelector("button") ?? line).focus({ preventScroll: true });
  }

  function redraw() {
    heads.forEach((head, i) => {
      if (columns[i] === sorted)
        head.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      else head.removeAttribute("aria-sort");
    });
    kept = rows.filter(wanted);
    drawn = 0;
    body.replaceChildren();
    drawRows(first);
  }

  function sort(column) {
    direction = column === sorted ? -direction : column.kind?.includes("number") ? -1 : 1;
    sorted = column;
    rows = sortedRows(rows, column, direction);
    redraw();
  }

  function keepOnly(test) {
    wanted = test;
    redraw();
  }

  if (sorted) rows = sortedRows(rows, sorted, direction);
  redraw();
  const whole = element(
    "table",
    { "aria-label": label },
    element("thead", element("tr", heads)),
    body,
  );
  return Object.assign(element("div", element("div.scroll", whole), foot), { keepOnly });
}

// These columns are used by several tables.

const nameColumn = (title, value, cell) => ({ title, kind: "wide.code", value, cell });

function numberColumn(title, value, cell, kind = "") {
  return { title, kind: `number.${kind}`, value, cell };
}

// Returns a column that shows each value's share of `whole`, as a percentage and as a bar.
function shareColumn(title, value, text, whole, hue = () => "") {
  const cell = (part, row) =>
    element(
      "span.share",
      element("span", text(row)),
      muted(shareText(part, whole)),
      element(`span.bar.${hue(row)}`, element("span", { style: { width: percent(part, whole) } })),
    );
  return numberColumn(title, value, cell, "shared");
}

const launchesColumn = (whole, hue) =>
  shareColumn(LAUNCHES.title, knownLaunches, (row) => countText(row.launches), whole.launches, hue);

// Returns columns for launches, and for GPU time, its error and idle time if the run has them.
const shareColumns = (whole, hue) => [
  isTimed && shareColumn(GPU_TIME.title, (row) => row.gpu_ns, gpuTimeText, whole.gpu_ns, hue),
  isSampled &&
    numberColumn("Error", (row) => row.gpu_error_ns || null, (_, row) => errorText(row), "minor"),
  idleNs > 0 && numberColumn(IDLE_TIME.title, IDLE_TIME.of, tickText, "minor"),
  launchesColumn(whole, hue),
];
