// Draws the flame graph, with its root at the top. The mouse and the arrow keys move through it.

const MAX_LEVELS = 40;
const LEVELS_ABOVE = 3;
const LEVELS = {
  range: { title: "Ranges", one: "range" },
  stack: { title: "Stacks", one: "frame" },
  call: { title: "Library calls", one: "library call" },
};

function flameCaption(node) {
  const launches = `${launchesText(node.launches)} (${shareText(node.launches, totals.launches)})`;
  return joinWithDots(
    node.gpu_ns !== null && `${timeWithErrorText(node)} (${shareText(node.gpu_ns, totals.gpu_ns)})`,
    knownLaunches(node) !== null && launches,
    node.idle_ns > 0 && `${durationText(node.idle_ns)} idle before`,
  );
}

// Drops what the nearby boxes already show: a frame's module and folders, or a layer's parent.
function briefName({ name: whole, kind, parent }) {
  const name = shortened(whole);
  if (kind === "range" && parent && name.startsWith(`${parent.name}.`))
    return name.slice(parent.name.length);
  const frame =
    ["stack", "framework"].includes(kind) &&
    name.match(/^(?:[\w<>]+\.)*(.*) \((?:[^()]*\/)?([^()/]*:\d+)\)$/);
  if (!frame) return name;
  return frame[1] === "<module>" ? frame[2] : `${frame[1]} ${frame[2]}`;
}

// Returns a box for each node that is visible when zoomed in on `top`. Parents come first.
function flameBoxes(top, weight) {
  const above = [];
  for (let node = top.parent; node; node = node.parent) above.unshift(node);
  above.splice(1, above.length - LEVELS_ABOVE);
  const whole = weight.of(top);
  const boxes = [];
  const add = (node, up, left, width) => {
    const depth = up ? up.depth + 1 : 0;
    boxes.push({ node, up, left, width, depth, isAbove: above.includes(node) });
    return boxes.at(-1);
  };
  const descend = (box) => {
    if (box.width < MIN_BOX_WIDTH || (box.node.kind === "rest" && box.node !== top)) return;
    box.isCut = box.depth + 1 === MAX_LEVELS && box.node.children !== null;
    if (box.isCut) return;
    let left = box.left;
    for (const child of visibleChildren(box.node, weight, whole)) {
      descend(add(child, box, left, weight.of(child) / whole));
      left += weight.of(child) / whole;
    }
  };
  descend([...above, top].reduce((up, node) => add(node, up, 0, 1), null));
  return boxes;
}

// Returns the graph's elements, and a function that draws a tree in them with a given weight.
function flameGraph() {
  const graph = element("div.flame", { role: "tree", "aria-label": "Flame graph", onkeydown });
  const caption = element("p.caption");
  const cut = element("p.muted", "Deeper levels show when you zoom in on the last row.");
  let boxes, current, top, weight;

  const showCaption = ({ node }) =>
    replaceContent(caption, flameCaption(node), muted(" · "), code(node.name));

  function select(box) {
    if (current) current.element.tabIndex = -1;
    current = box;
    box.element.tabIndex = 0;
    showCaption(box);
  }

  function draw(box) {
    const { node } = box;
    const label = `${shortened(node.name)}: ${flameCaption(node)}`;
    box.element = element(
      `div.frame.${box.isAbove ? "above" : node.kind}`,
      {
        role: "treeitem",
        "aria-level": box.depth + 1,
        "aria-label": label,
        title: label,
        tabindex: -1,
        style: { left: percent(box.left, 1), width: percent(box.width, 1), "--depth": box.depth },
        onfocus: () => select(box),
        onpointerenter: () => showCaption(box),
        onclick: () => zoom(node),
      },
      box.width > 0.025 && briefName(node),
    );
    return box.element;
  }

  function show(node, newWeight = weight) {
    [top, weight] = [node, newWeight];
    boxes = flameBoxes(top, weight);
    replaceContent(graph, boxes.map(draw));
    graph.style.setProperty("--levels", 1 + largest(boxes, (box) => box.depth));
    cut.hidden = !boxes.some((box) => box.isCut);
    select(boxes.find((box) => box.node === top));
  }

  function zoom(node) {
    show(node);
    current.element.focus();
  }

  function onkeydown(event) {
    const row = boxes.filter((box) => box.depth === current.depth);
    const go = (box) => box?.element.focus();
    const act = {
      ArrowUp: () => go(current.up),
      ArrowDown: () => go(boxes.find((box) => box.up === current)),
      ArrowLeft: () => go(row[row.indexOf(current) - 1]),
      ArrowRight: () => go(row[row.indexOf(current) + 1]),
      Enter: () => zoom(current.node),
      " ": () => zoom(current.node),
      Escape: () => zoom(boxes[0].node),
    }[event.key];
    if (!act || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    act();
  }

  return [[element("figure", graph), cut, caption], show];
}

// Lists the lines, or else the ranges, whose launches ended the GPU's idle gaps.
function idleTable() {
  const sites = details.sites.filter((site) => site.idle_ns);
  const key = ["line", "range"].find((each) => sites.some((site) => each in site));
  if (!key) return null;
  const text = (row) => durationText(row.idle_ns);
  return [
    element("h3", "Launches that the idle GPU waited for"),
    table({
      label: "Idle time",
      rows: countsBy(sites, (site) => site[key]),
      sortedBy: IDLE_TIME.title,
      first: 5,
      columns: [
        nameColumn(key === "line" ? "Line" : "Range", (row) => placeName(row.key, key)),
        shareColumn(IDLE_TIME.title, IDLE_TIME.of, text, Math.max(totals.idle_ns, idleNs)),
      ],
    }),
  ];
}

function flameSection() {
  const keys = Object.keys(LEVELS).filter((key) => details.sites.some((site) => key in site));
  const onlySamplesHaveStacks = !details.sites.some((site) => "stack" in site && site.launches);
  const missing = [
    keys.includes("stack") &&
      onlySamplesHaveStacks &&
      "Only the samples have stacks. To count launches by line too, add `--stacks python`.",
    !keys.includes("stack") &&
      "For the lines that launch, record with `kprof run --stacks python` or `--stacks native`.",
    !keys.includes("range") &&
      "For ranges, use NVTX or `kprof.range`; `kprof.torch.annotate(model)` names every layer.",
  ]
    .filter(Boolean)
    .join(" ");
  if (!keys.length) return hint(`No launch has a range or a stack. ${missing}`);

  const views = keys.map((key) => ({ title: LEVELS[key].title, keys: [key] }));
  if (keys.length > 1) views.push({ title: "Together", keys });
  const [graph, show] = flameGraph();
  const chosen = { view: views[0], weight: weights[0], withFrameworkFrames: false };
  const onchange = (event) => choose({ withFrameworkFrames: event.target.checked });
  const checkbox = element("input", { type: "checkbox", onchange });
  const toggle = element("label", checkbox, "Framework frames");
  const legend = element("p.legend");

  function choose(change) {
    const { view, weight, withFrameworkFrames } = Object.assign(chosen, change);
    toggle.hidden =
      !view.keys.includes("stack") || !details.places.some((place) => place.framework);
    replaceContent(
      legend,
      view.keys.map((key) => element(`span.frame.${key}`, LEVELS[key].one)),
      origins.slice(0, HUES).map(({ key }) => element("span", dot(hueOf(key)), shortened(key, 24))),
      element("span.help", "Click or Enter zooms in, arrow keys move, Esc zooms out"),
    );
    show(flameTree(view.keys, withFrameworkFrames), weight);
  }

  choose({});
  const controls = [
    choice("Levels", views, (view) => choose({ view })),
    choice("Width", idleNs ? [...weights, IDLE_TIME] : weights, (weight) => choose({ weight })),
    toggle,
  ];
  const advice = missing !== "" && hint(missing);
  return [element("div.controls", controls), graph, legend, advice, idleTable()];
}
