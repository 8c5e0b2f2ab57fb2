// Draws a sortable table whose rows can be opened. It draws more rows only on request.
//
// A column has a `title`; `value(row)`, which is the sort key, or null if not measured;
// `cell(row)`, which defaults to the value; and `kind`, its CSS classes. Columns that are false are
// skipped. Rows start in the given order, and `sortedBy` may name the column of that order.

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
  const content =
    value === null
      ? element("span.muted", { title: "Not measured" }, NOT_MEASURED)
      : column.cell
        ? column.cell(row)
        : typeof value === "string"
          ? shortened(value)
          : countText(value);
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
function table({ label, columns, rows, sortedBy, direction = -1, first = 10, detail }) {
  columns = columns.filter(Boolean);
  const body = element("tbody");
  const status = element("span", { role: "status" });
  const more = action("Show more", showMore);
  const foot = element("div.table-foot", status, more);
  let sorted = columns.find((column) => column.title === sortedBy);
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

const nameColumn = (title, value) => ({ title, kind: "wide.code", value });
const countColumn = (title, value, kind = "") => ({ title, kind: `number.${kind}`, value });

function durationColumn(title, value, kind = "") {
  return { ...countColumn(title, value, kind), cell: (row) => durationText(value(row)) };
}

function withShare(text, part, whole, hue = "") {
  const bar = element(
    `span.bar.${hue}`,
    element("span", { style: { width: percent(part, whole) } }),
  );
  return element("span.share", element("span", text), muted(shareText(part, whole)), bar);
}

// Returns columns for GPU time, if the run has any, and launches. Each shows its share of `whole`.
function shareColumns(whole, hue = () => "") {
  return [
    isTimed && {
      ...countColumn(GPU_TIME.title, (row) => row.gpu_ns, "shared"),
      cell: (row) => withShare(gpuTimeText(row), row.gpu_ns, whole.gpu_ns, hue(row)),
    },
    {
      ...countColumn(LAUNCHES.title, LAUNCHES.of, "shared"),
      cell: (row) => withShare(countText(row.launches), row.launches, whole.launches, hue(row)),
    },
  ];
}
