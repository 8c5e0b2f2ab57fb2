// Creates elements and small controls. For safety, text is never parsed as HTML.

// Creates an element, as in element("td.number", {title, onclick, style: {…}}, child, …). The
// properties are optional. Children that are null or false are skipped.
function element(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const node = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  const properties = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  return appendContent(node, content);
}

function appendContent(node, ...content) {
  for (const child of content.flat(Infinity))
    if (child != null && child !== false) node.append(child);
  return node;
}

function replaceContent(node, ...content) {
  node.replaceChildren();
  return appendContent(node, content);
}

const percent = (part, whole) => `${whole ? (100 * part) / whole : 0}%`;
const muted = (...content) => element("span.muted", ...content);
const code = (text) => element("code", shortened(text));
const tag = (text) => element("span.tag", text);
const dot = (hue) => element(`span.dot.${hue}`);
const action = (text, onclick) => element("button.action", { onclick }, text);

// Shows a text without shortening it. It can take the keyboard focus, since it may scroll.
function textBlock(text, kind = "") {
  return element(`pre.${kind}`, { tabindex: 0 }, printable(text.replaceAll("\r\n", "\n")));
}

// Shows the parts of a text that are in backticks as code.
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? code(part) : part));
const mutedHint = (text) => muted(withCode(text));
const hint = (text) => element("p.hint", withCode(text));

// Takes [term, content] pairs, and leaves out those with no content.
function facts(...pairs) {
  const shown = pairs.filter(([, content]) => content);
  return element(
    "dl.facts",
    shown.map(([term, content]) => [element("dt", term), element("dd", content)]),
  );
}

// Creates a group of buttons with the first one selected. Returns null if there is only one option.
function choice(label, options, choose) {
  if (options.length < 2) return null;
  const buttons = options.map((option, i) => {
    const onclick = () => {
      buttons.forEach((button, j) => button.setAttribute("aria-pressed", i === j));
      choose(option);
    };
    return element("button", { "aria-pressed": i === 0, onclick }, option.title);
  });
  return element("div.choice", { role: "group", "aria-label": label }, buttons);
}
