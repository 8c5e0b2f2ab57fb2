// Builds the flame graph's tree: ranges, then frames, then library calls, then kernels.

const MIN_BOX_WIDTH = 1 / 400;

function flameNode(parent, name, kind) {
  return { parent, name, kind, children: null, ...emptyCounts() };
}

// Finds or adds a child. It uses `key` and not `name`, since a range and a kernel may share a name.
function flameChild(parent, key, name, kind) {
  parent.children ??= new Map();
  if (!parent.children.has(key)) parent.children.set(key, flameNode(parent, name, kind));
  return parent.children.get(key);
}

function flameTree(keys, withFrameworkFrames) {
  const root = flameNode(null, details.filter ? "Launches that match" : "All launches", "range");
  for (const site of details.sites) {
    let node = root;
    for (const key of keys) {
      const path = placePath(site[key]);
      const own =
        key === "stack" && !withFrameworkFrames ? path.filter((place) => !place.framework) : path;
      for (const { name, framework } of own.length ? own : path) {
        const kind = key === "stack" && framework ? "framework" : key;
        node = flameChild(node, key + name, name, kind);
      }
    }
    if (node === root) node = flameChild(root, "none", `(no ${keys.join(" or ")})`, "framework");
    const kernel = kernels[site.kernel];
    node = flameChild(node, kernel, kernel.label, hueOf(kernel.origin));
    for (; node; node = node.parent) addCounts(node, site);
  }
  // The error of a place includes which stacks the samples hit, and that of the total does not.
  if (isSampled && !details.filter) root.gpu_error_ns = totals.gpu_error_ns;
  return root;
}

// Returns the children that are wide enough to draw, largest first, and one node for the others.
// `whole` is the weight that fills the graph's width.
function visibleChildren(node, weight, whole) {
  const children = [...(node.children?.values() ?? [])]
    .filter(weight.of)
    .sort((a, b) => weight.of(b) - weight.of(a));
  const wide = children.filter((child) => weight.of(child) >= MIN_BOX_WIDTH * whole);
  const narrow = children.slice(wide.length);
  if (narrow.length < 2) return children;
  const rest = flameNode(node, `${countText(narrow.length)} too narrow to draw`, "rest");
  narrow.forEach((child) => addCounts(rest, child));
  // Zooming in on this node is useful only if some of its children then become wide enough.
  if (weight.of(narrow[0]) >= MIN_BOX_WIDTH * weight.of(rest))
    rest.children = new Map(narrow.entries());
  return [...wide, rest];
}
