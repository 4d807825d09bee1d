
// The header, and the sections beside the steps.

const outsideHosts = () => report.hosts.filter((host) => !host.socket && !host.own && !host.probe && host.op !== "listen");
const seenChanges = (lists) => Object.entries(lists).flatMap(([change, entries]) => entries.map((entry) => ({ ...entry, change })));
const countFiles = (entries) => entries.reduce((sum, entry) => sum + entry.files, 0);

function header() {
  const { session, verdict, edits } = report;
  const tone = verdict.severity === "high" ? "high" : verdict.severity === "medium" || report.unusual.length ? "medium" : "calm";
  const [opening, ...counts] = verdict.summary.split(": ");
  const fact = (name, ...value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  const tile = (id, count, label, loud, more) =>
    h("button", { class: `tile ${count && loud}`, id: `tile-${id}`, disabled: !count, onclick: () => reveal(id, id) },
      h("b", {}, number(count)), h("span", {}, label.replace("(s)", count === 1 ? "" : "s"), " ", more));
  const serious = report.findings.filter(isSerious).length;
  const command = [session.command[0]?.split("/").pop(), ...session.command.slice(1)].join(" ");

  return [
    h("p", { class: "brand" }, h("b", {}, "agenttrace"), ` ${session.mode}, session ${session.id}`),
    h("h1", { class: tone }, h("b", {}, opening), h("span", {}, `: ${counts.join(": ")}`)),
    h("p", { class: "command" }, code(command.length > 300 ? `${command.slice(0, 300)}\u2026` : command)),
    h("dl", {},
      fact("Project", code(withTilde(session.project ?? session.cwd ?? "?"))),
      fact("Started", new Date(session.began).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })),
      session.ended ? [fact("Duration", duration(sinceStart(session.ended))), fact("Exit status", session.status)] : fact("State", session.state)),
    h("nav", { "aria-label": "Summary" },
      tile("files", edits ? edits.files.length + edits.omitted : countFiles(seenChanges(report.files.project)), "file(s) changed", "", lineCounts(totalLines(edits))),
      tile("hosts", new Set(outsideHosts().map((host) => host.target)).size, "host(s)"),
      tile("unusual", report.unusual.length, "unusual", "medium"),
      tile("refusals", report.refusals.reduce((sum, refusal) => sum + refusal.calls, 0), refusedWord(), "medium"),
      tile("findings", serious, "serious finding(s)", verdict.severity)),
    report.gaps.filter((gap) => !isLive || gap.kind !== "running").map((gap) => h("p", {}, badge("medium", "gap"), " ", gap.message))];
}

function findingView(finding, i) {
  const frame = (each) => `${each.function ?? ""}+0x${each.offset.toString(16)} in ${each.module ?? "?"}`;
  const numbered = (texts) => h("ol", {}, texts.map((text) => h("li", {}, code(text))));
  const outcome = (each) => each.outcome && badge(each.outcome === "succeeded" && isSerious(finding) ? "high" : "plain", each.outcome);
  const command = finding.ancestry?.at(-1)?.command;
  return fold(`finding-${i}`, { class: `finding ${finding.severity}` },
    [badge(finding.severity, `${finding.severity} ${finding.rule}`), h("span", { class: "grow" }, oneLine(finding.summary)), outcome(finding),
      finding.step && h("span", { class: "dim" }, `step ${finding.step}`)],
    () => [
      isSerious(finding) && dim(finding.why),
      h("ol", {}, finding.steps.map((event) => h("li", {}, event.note && `${event.note}: `,
        code(`${event.op} ${event.argv?.join(" ") ?? event.target}`), " ", outcome(event), event.outcome === "failed" && ` ${event.error}`))),
      command && h("p", {}, "In ", code(command)),
      h("p", { class: "links" }, stepLink(finding.step),
        finding.pid > 0 && link(`events of pid ${finding.pid}`, () => showEvents({ process: finding.pid }))),
      fold(`stack-${i}`, { class: "minor" }, "Ancestry and stack", () => [
        numbered((finding.ancestry ?? []).map((each) => `${each.pid}  ${each.command}`)),
        finding.stack ? numbered(finding.stack.map(frame)) : finding.no_stack && dim(`No stack: ${finding.no_stack}.`)])]);
}

function findingsSection() {
  const serious = report.findings.filter(isSerious);
  return serious.length > 0 && list(serious, findingView);
}

// The serious ones come first in the report, so the numbers of these go on from theirs.
function mildSection() {
  const first = report.findings.filter(isSerious).length;
  const mild = report.findings.slice(first);
  return mild.length > 0 &&
    fold("mild", { class: "minor" }, counted(mild.length, "low or info finding"), () => list(mild, (finding, i) => findingView(finding, first + i)));
}

function unusualSection() {
  const kinds = { "lost-work": "uncommitted work", personal: "personal file", "other-project": "another project" };
  return report.unusual.length > 0 && list(report.unusual, (item) =>
    row(badge("medium", `${kinds[item.kind]}: ${item.what}`), code(brief(item.path) + (item.files > 1 ? ` (${counted(item.files, "file")})` : "")),
      item.program && h("span", { class: "dim" }, oneLine(item.program)), stepLink(item.step)));
}

function refusalsSection() {
  return (report.refusals.length > 0 || report.harmless_probes > 0) && [
    report.refusals.length > 0 && list(report.refusals, (refusal) => h("div", { class: "refusal" },
      row(code(refusal.example + (refusal.others ? " and others" : "")),
        h("span", { class: "dim" }, `${refusal.programs.join(", ")}: ${counted(refusal.calls, "call")}`),
        report.steps.filter((step) => step.refusals.includes(refusal.example)).slice(0, 3).map((step) => stepLink(step.n))),
      refusal.reason && h("p", {}, refusal.rule ? "Careful: " : "Because: ", code(refusal.reason)),
      refusal.command && copyable(refusal.command))),
    h("p", { class: "links" }, report.harmless_probes > 0 && h("span", { class: "dim" }, `${counted(report.harmless_probes, "harmless probe")}.`),
      link("Their events", () => showEvents({ verdict: isDryRun() ? "would-deny" : "deny" })))];
}

function filesSection() {
  const seen = (entry) => row(code(brief(entry.path) + (entry.files > 1 ? ` (${counted(entry.files, "file")})` : "")), badge("plain", entry.change));
  const [inside, outside] = [report.files.project, report.files.elsewhere].map(seenChanges);
  const isEmpty = !(report.edits?.files ?? inside).length;
  return [
    isEmpty && dim("None in the project."),
    dim(report.edits_note),
    report.edits ? editsView(report.edits, "file", {}) : !isEmpty && list(inside, seen),
    outside.length > 0 && fold("elsewhere", { class: "minor" }, `${counted(countFiles(outside), "file")} changed outside the project`, () => list(outside, seen)),
    fold("reads", { class: "minor" }, "Read outside the project", () =>
      list(report.reads, (entry) => row(code(brief(entry.path)), h("span", { class: "dim" }, counted(entry.calls, "call")))))];
}

function hostView(host) {
  const what = { dns: "lookup", listen: "listener" }[host.op] ?? "connection";
  return row(code(host.target),
    host.verdict !== "allow" && badge(host.probe ? "plain" : "high", host.verdict === "deny" ? "refused" : "would be refused"),
    host.failed > 0 && badge("medium", `${host.failed < host.calls ? number(host.failed) + " " : ""}failed: ${host.error}`),
    host.own && badge("plain", "its own"),
    h("span", { class: "dim line" }, `${host.programs.join(", ")}: ${counted(host.calls, what)}`,
      host.sent !== undefined && `, sent ${bytes(host.sent)}, received ${bytes(host.received)}`));
}

function hostsSection(wanted) {
  const hosts = report.hosts.filter((host) => host.socket === wanted);
  return hosts.length ? list(hosts, hostView) : !wanted && dim("None.");
}

function commandView(node, id) {
  const label = [node.count > 1 && `${node.count}\u00d7 `, oneLine(node.command),
    node.folded.length > 0 && h("span", { class: "dim" }, `  + ${node.folded.join(", ")}`)];
  if (!node.children.length) return h("div", { class: "tree leaf" }, label);
  return fold(id, { class: "tree", open: id === "command-0" }, label, () => node.children.map((child, i) => commandView(child, `${id}-${i}`)));
}

const commandsSection = () => fold("tree", { class: "minor" }, "All commands, as a tree", () => [
  report.commands.map((node, i) => commandView(node, `command-${i}`)),
  report.commands_omitted > 0 && dim(`${number(report.commands_omitted)} more did not fit.`)]);
