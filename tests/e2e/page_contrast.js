// The lowest contrast of any text with what is behind it, as WCAG defines it, and how light the
// page is.
() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (...colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data]
      .map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = (node) =>
    node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
  const ratios = [...document.querySelectorAll("body :not(script, noscript)")]
    .filter((node) => [...node.childNodes].some((child) => child.data?.trim()))
    .map((node) => (light(getComputedStyle(node).color) + 0.05) / (light(...behind(node)) + 0.05));
  return [
    Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))),
    light(...behind(document.body)),
  ];
};
