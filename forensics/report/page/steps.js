
// The steps under their prompts, and the files that they changed.

const stepLink = (n) => (n ? link(`step ${n}`, () => reveal(`step-${n}`, "steps")) : h("span", { class: "dim" }, "in no step"));
const lineCounts = ({ added, removed }) => (added > 0 || removed > 0) &&
  h("span", { class: "counts" }, h("span", { class: "added" }, `+${number(added)}`), " ", h("span", { class: "removed" }, `\u2212${number(removed)}`));
const totalLines = (edits) => (edits?.files ?? []).reduce(
  (sum, file) => ({ added: sum.added + (file.added ?? 0), removed: sum.removed + (file.removed ?? 0) }), { added: 0, removed: 0 });

function patchView(patch) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  let inHeader = false;
  return h("pre", { class: "patch" }, patch.replace(/\n$/, "").split("\n").map((line) => {
    inHeader = line.startsWith("diff --git ") || (inHeader && !line.startsWith("@@"));
    if (inHeader) return !/^(diff |--- |\+\+\+ |\w+ file mode 100644)/.test(line) && h("div", { class: "hunk" }, line);
    return h("div", { class: kinds[line[0]] }, line.replace(/\r$/, "") || " ");
  }));
}

function fileView(file, id, { open, step }) {
  const command = `agenttrace diff ${report.session.id}${step ? ` --step ${step}` : ""}`;
  const by = () => report.steps.filter((each) => each.changed.includes(file.path)).slice(0, 20);
  return fold(id, { class: "file", open },
    [code((file.old_path ? `${brief(file.old_path)} \u2192 ` : "") + brief(file.path)),
      file.change !== "changed" && badge("plain", file.change), file.binary && badge("plain", "binary"), lineCounts(file)],
    () => [
      file.patch ? [patchView(file.patch), file.added > 0 && !file.patch.includes("\n@@") && dim("The changed lines are masked.")] : dim(file.hidden ? `Not shown: ${file.hidden}.` : ["Too long for this page. See ", code(command)]),
      !step && h("p", { class: "links" }, by().map((each) => stepLink(each.n)))]);
}

function editsView(edits, prefix, options) {
  return [
    edits.files.length > 0 && list(edits.files, (file) => fileView(file, `${prefix}-${encodeURIComponent(file.path)}`, options)),
    edits.omitted > 0 && dim(`And ${number(edits.omitted)} more.`),
    edits.ignored.length > 0 && dim("Also what git ignores: ", code(edits.ignored.slice(0, 50).map(brief).join(", "))),
    edits.in_git > 0 && dim(`Also ${counted(edits.in_git, "file")} in .git.`)];
}

const unusualIn = (step) => report.unusual.filter((item) => step.n && item.step === step.n);
const seriousIn = (step) => (step.findings ?? []).filter((i) => isSerious(report.findings[i]));

function effectBadges(step) {
  const { changed, hosts, refusals, edits } = step;
  return h("span", { class: "effects" },
    seriousIn(step).length > 0 && badge("high", counted(seriousIn(step).length, "finding")),
    unusualIn(step).length > 0 && badge("medium", "unusual"),
    refusals.length > 0 && badge("high", `${number(refusals.length)} ${refusedWord()}`),
    hosts.length > 0 && badge("network", hosts.length > 1 ? counted(hosts.length, "host") : hosts[0]),
    changed.length > 0 && badge("change", changed.length > 1 ? counted(changed.length, "file") : oneLine(brief(changed[0]))),
    edits?.in_git > 0 && badge("change", ".git"), lineCounts(totalLines(edits)),
    (step.status > 0 || step.failed) && badge("plain", step.status > 0 ? `exit ${step.status}` : "failed"));
}

function effectsView(step) {
  const inEdits = new Set([...(step.edits?.files ?? []).flatMap((file) => [file.path, file.old_path]), ...(step.edits?.ignored ?? [])]);
  const named = (title, texts) => texts.length > 0 && h("p", {}, `${title}: `, texts.map((text, i) => [i > 0 && ", ", code(text)]));
  return [
    seriousIn(step).map((i) => h("p", {}, badge(report.findings[i].severity, report.findings[i].rule), " ",
      link(oneLine(report.findings[i].summary), () => reveal(`finding-${i}`, "findings")))),
    unusualIn(step).map((item) => h("p", {}, badge("medium", item.what), " ", code(brief(item.path)))),
    named(isDryRun() ? "Would be refused" : "Refused", step.refusals),
    named("Contacted", step.hosts),
    step.edits && editsView(step.edits, `step-${step.n}`, { step: step.n, open: step.edits.files.length <= 3 }),
    named("Changed", step.changed.filter((path) => !inEdits.has(path)).map(brief))];
}

function stepView(step) {
  const input = /^\/\S*$/.test(step.input) ? brief(step.input) : step.input;
  const inAccount = report.steps_from === "transcript";
  return fold(`step-${step.n}`, { class: "step" },
    [h("span", { class: "n" }, step.n), inAccount && h("span", { class: "tool" }, step.tool), code(input), effectBadges(step)],
    () => [
      (input.length > 40 || input.includes("\n")) && h("pre", {}, input),
      effectsView(step),
      h("p", { class: "links" },
        h("span", { class: "dim" }, `At ${duration(sinceStart(step.began))}`,
          step.ended && `, for ${duration(sinceStart(step.ended) - sinceStart(step.began))}`, step.status === 0 && ", exit 0"),
        link(counted(step.events, "event"), () => showEvents({ step: step.n })),
        link("its programs", () => showEvents({ step: step.n, op: "exec" }))),
      step.edits?.files.length > 0 && fold(`undo-${step.n}`, { class: "minor" }, "Take back this step and the later ones",
        () => copyable(`agenttrace undo ${report.session.id} --step ${step.n}`))]);
}

function stepsSection() {
  const { steps } = report;
  const withPrompt = (step, i) => h("div", {},
    step.prompt !== null && step.turn !== steps[i - 1]?.turn && h("blockquote", { class: "prompt" }, step.prompt), stepView(step));
  return [
    report.steps_from === "transcript" && dim("Prompts and tool calls are the agent's own account. The effects are what agenttrace saw."),
    steps.length ? list(steps, withPrompt) : dim("None."),
    report.steps_omitted > 0 && dim(`${counted(report.steps_omitted, "more step")} did not fit.`)];
}

function apartSection() {
  const { commands, programs } = report.housekeeping;
  return (report.apart.length > 0 || commands > 0) && [
    report.apart.length > 0 && list(report.apart, (entry, i) =>
      fold(`apart-${i}`, { class: "step" }, [entry.command ? code(entry.command) : h("span", { class: "grow" }, "The command itself"), effectBadges(entry)],
        () => effectsView(entry))),
    commands > 0 && dim(`Start-up and housekeeping: ${counted(commands, "command")} that changed nothing of note (${programs.join(", ")}).`),
    h("p", {}, link("Events in no step", () => showEvents({ step: "0" })))];
}
