// Shows the origins of the kernels: the projects that wrote them.

function originBar(weight) {
  const whole = weight.of(totals);
  const parts = origins
    .slice(0, HUES)
    .map((origin) => [shortened(origin.key, 60), hueOf(origin.key), weight.of(origin)]);
  parts.push(["the rest", "hue-rest", whole - sum(parts, ([, , amount]) => amount)]);
  const shown = parts.filter(([, , amount]) => amount > 0);
  const text = ([name, , amount]) => `${name} ${shareText(amount, whole)}`;
  const segment = (part) => {
    const [, hue, amount] = part;
    const style = { "flex-grow": (1000 * amount) / whole };
    return element(
      `span.${hue}`,
      { title: text(part), style },
      amount / whole > 0.08 && text(part),
    );
  };
  const label = `${weight.title} by origin: ${shown.map(text).join(", ")}`;
  return [
    element("span", weight.title),
    element("div.stacked", { role: "img", "aria-label": label }, shown.map(segment)),
  ];
}

function originsSection() {
  if (!origins.length) return hint("There are no kernels, and so no origins.");
  const link = (key) =>
    element(
      "button",
      { title: "List its kernels", onclick: () => showOrigin(key) },
      dot(hueOf(key)),
      shortened(key),
    );
  return [
    element("figure.chart", weights.map(originBar)),
    table({
      label: "Origins",
      rows: origins,
      sortedBy: weights[0].title,
      first: HUES,
      columns: [
        { title: "Origin", kind: "wide", value: (origin) => origin.key, cell: link },
        numberColumn("Kernels", (origin) => (kernelOrigins.has(origin.key) ? origin.rows : null)),
        ...shareColumns(totals, (origin) => hueOf(origin.key)),
      ],
    }),
  ];
}
