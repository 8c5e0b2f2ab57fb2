// Formats numbers and names in the same way as the kprof command.

const NOT_MEASURED = "–";
const MAX_NAME_LENGTH = 240;
const digits = new Intl.NumberFormat("en-US");

const countText = (count) => digits.format(count);
const countWithNoun = (count, one, many = `${one}s`) =>
  `${countText(count)} ${count === 1 ? one : many}`;
const launchesText = (count) => countWithNoun(count, "launch", "launches");
const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);
const largest = (rows, value) => rows.reduce((most, row) => Math.max(most, value(row)), 0);
const joinWithDots = (...parts) => parts.filter(Boolean).join(" · ");

function durationText(ns) {
  if (ns < 1e3) return `${Math.round(ns)} ns`;
  if (ns < 999950) return `${(ns / 1e3).toFixed(1)} µs`;
  return ns < 999950000 ? `${(ns / 1e6).toFixed(1)} ms` : `${(ns / 1e9).toFixed(2)} s`;
}

// Puts ">" before the time if some launches were not timed.
function gpuTimeText({ gpu_ns, timed_launches, launches }) {
  return (timed_launches < launches ? ">" : "") + durationText(gpu_ns);
}

const errorText = ({ gpu_error_ns }) => (gpu_error_ns ? `± ${durationText(gpu_error_ns)}` : "");
const timeWithErrorText = (counts) => `${gpuTimeText(counts)} ${errorText(counts)}`.trim();

function shareText(part, whole) {
  const share = whole ? part / whole : 0;
  return part && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

function bytesText(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  const power = Math.floor(Math.log2(bytes) / 10);
  return `${(bytes / 1024 ** power).toFixed(1)} ${"KMGTPE"[power - 1]}iB`;
}

function extentText(extent) {
  if (!extent) return NOT_MEASURED;
  return extent.slice(0, extent[2] !== 1 ? 3 : extent[1] !== 1 ? 2 : 1).join("×");
}

function launchConfigText({ grid, block }) {
  return grid ? `${extentText(grid)} / ${extentText(block)}` : "other";
}

// Escapes control characters, and the Unicode characters that reorder a line.
function printable(text) {
  const escaped = (byte) => `\\x${byte.toString(16).padStart(2, "0")}`;
  return text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (letter) =>
    Array.from(new TextEncoder().encode(letter), escaped).join(""),
  );
}

// Fits a text on one line. It removes the middle, since names usually differ at their ends.
function shortened(text, limit = MAX_NAME_LENGTH) {
  const kept = text.length > limit ? `${text.slice(0, limit / 2)}…${text.slice(-limit / 2)}` : text;
  return printable(kept).replaceAll("\n", "\\x0a");
}
