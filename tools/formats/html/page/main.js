// Builds each section of the page. This script runs last.

// The page follows the system's theme until the button is clicked.
function setUpThemeButton(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  const other = () =>
    (dataset.theme ? dataset.theme === "dark" : system.matches) ? "light" : "dark";
  const name = () => (button.textContent = other() === "dark" ? "Dark theme" : "Light theme");
  button.addEventListener("click", () => {
    dataset.theme = other();
    name();
  });
  system.addEventListener("change", name);
  name();
}

function saveReport() {
  const href = URL.createObjectURL(
    new Blob([JSON.stringify(report, null, 2)], { type: "application/json" }),
  );
  element("a", { href, download: "kprof-report.json" }).click();
  URL.revokeObjectURL(href);
}

const sections = {
  summary: summarySection,
  history: historySection,
  origins: originsSection,
  kernels: kernelsSection,
  flame: flameSection,
  compiles: compilesSection,
  memory: memorySection,
  host: hostSection,
  ranks: ranksSection,
};
for (const [id, build] of Object.entries(sections)) {
  const content = build();
  if (content) appendContent(document.getElementById(id), content);
  else document.querySelectorAll(`#${id}, nav [href="#${id}"]`).forEach((node) => node.remove());
}
appendContent(
  document.querySelector("footer"),
  `Made by kprof ${details.version}. `,
  action("Save the report as JSON", saveReport),
);
setUpThemeButton(document.getElementById("theme"));
document.querySelector("main").setAttribute("aria-busy", false);
