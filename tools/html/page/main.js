// Fills the page.

// The system's scheme holds until the button is used.
function offerOtherTheme(button) {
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
  origins: originsSection,
  kernels: kernelsSection,
  flame: flameSection,
  compiles: compilesSection,
  host: hostSection,
  ranks: ranksSection,
};
for (const [id, content] of Object.entries(sections))
  filled(document.getElementById(id), content());
filled(
  document.querySelector("footer"),
  `Made by kprof ${details.version}. `,
  action("Save the report as JSON", saveReport),
);
offerOtherTheme(document.getElementById("theme"));
document.querySelector("main").setAttribute("aria-busy", false);
