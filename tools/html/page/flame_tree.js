// The flame graph's tree: ranges, then frames, then library calls, then kernels.

const NARROWEST = 1 / 400;

function flameNode(parent, name, kind) {
  return { parent, name, kind, children: null, ...emptyTally() };
}

// `key` tells children apart, since a range may be named as a kernel is.
function flameChild(parent, key, name, kind) {
  parent.children ??= new Map();
  if (!parent.children.has(key)) parent.children.set(key, flameNode(parent, name, kind));
  return parent.children.get(key);
}

function flameTree(keys, withMachinery) {
  const root = flameNode(null, details.filter ? "Launches that match" : "All launches", "range");
  for (const site of details.sites) {
    let node = root;
    for (const key of keys) {
      const path = placePath(site[key]);
      const own =
        key === "stack" && !withMachinery ? path.filter((place) => !place.machinery) : path;
      for (const { name, machinery } of own.length ? own : path) {
        const kind = key === "stack" && machinery ? "machinery" : key;
        node = flameChild(node, key + name, name, kind);
      }
    }
    if (node === root) node = flameChild(root, "none", `(no ${keys.join(" or ")})`, "machinery");
    const kernel = kernels[site.kernel];
    node = flameChild(node, kernel, kernel.label, hueOf(kernel.origin));
    for (; node; node = node.parent) addTally(node, site);
  }
  return root;
}

// The children that are wide enough as part of `whole`, heaviest first, then one node for the rest.
function visibleChildren(node, weight, whole) {
  const children = [...(node.children?.values() ?? [])]
    .filter(weight.of)
    .sort((a, b) => weight.of(b) - weight.of(a));
  const wide = children.filter((child) => weight.of(child) >= NARROWEST * whole);
  const narrow = children.slice(wide.length);
  if (narrow.length < 2) return children;
  const rest = flameNode(node, `${countText(narrow.length)} too narrow to draw`, "rest");
  narrow.forEach((child) => addTally(rest, child));
  // Zooming in on it helps only where some then become wide enough.
  if (weight.of(narrow[0]) >= NARROWEST * weight.of(rest))
    rest.children = new Map(narrow.entries());
  return [...wide, rest];
}
