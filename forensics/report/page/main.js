
// The page's layout. A section is built anew only when what it shows has changed.

const SECTIONS = {
  head: { content: header, from: (r) => [r.session, r.verdict, r.gaps] },
  findings: { title: () => "Findings", content: findingsSection, from: (r) => r.findings },
  unusual: { title: () => "Unusual", content: unusualSection, from: (r) => r.unusual },
  refusals: { title: () => (isDryRun() ? "Would be refused" : "Refused"), from: (r) => [r.refusals, r.harmless_probes, r.steps.length],
    content: refusalsSection },
  rules: { title: () => "Rules that would allow what was refused", content: () => offersView(report.offers ?? []), from: (r) => r.offers },
  steps: { title: () => "Steps", content: stepsSection, from: (r) => [r.steps, r.unusual, r.findings.length] },
  apart: { title: () => "In no step", content: apartSection, from: (r) => [r.apart, r.housekeeping] },
  files: { title: () => "Files changed", content: filesSection, from: (r) => [r.edits, r.files, r.reads] },
  hosts: { title: () => "Hosts", content: () => hostsSection(false), from: (r) => r.hosts },
  sockets: { title: () => "Local sockets", content: () => hostsSection(true), from: (r) => r.hosts },
  more: { content: () => [mildSection(), commandsSection()], from: (r) => [r.findings, r.commands] },
};

const heading = (title) => h("h2", { tabindex: "-1" }, title);

function layOut() {
  const place = (...ids) => ids.map((id) => h(id === "head" ? "header" : "section", { id }));
  fill(document.querySelector("main"), {}, [
    place("head", "findings", "unusual", "rules"),
    h("div", { class: "columns" }, h("div", {}, place("files", "hosts", "refusals", "sockets")), h("div", {}, place("steps", "apart"))),
    h("section", { id: "events" }, heading("Events"), eventsSection()), place("more")]);
}

function updateSection(id, section) {
  const shown = JSON.stringify(section.from(report) ?? null);
  if (shown === section.shown) return;
  const content = section.content();
  section.shown = shown;
  replace(document.getElementById(id), content && [section.title && heading(section.title()), content]);
}

async function showReport(latest) {
  const events = await decodeEvents(latest.page);
  const focused = document.activeElement.id;

  report = latest;
  if (!document.getElementById("head")) layOut();
  for (const [id, section] of Object.entries(SECTIONS)) updateSection(id, section);
  updateEvents(events);
  document.getElementById(focused)?.focus({ preventScroll: true });
  document.body.dataset.ready = "yes";
}

if (isLive) {
  document.querySelector("main").append(live.node);
  logIn().then(() => follow(showReport));
} else {
  document.title = visible(`agenttrace: ${report.session.id}`);
  showReport(report);
}
