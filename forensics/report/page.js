"use strict";
// Everything from the record goes in as text nodes, and never as markup.
const report = JSON.parse(document.getElementById("report").textContent);
const { session, page } = report;
const LANES = ["read", "change", "exec", "network", "refused"];
const ROWS_AT_ONCE = 200;

// Controls, and the characters that reverse or hide text, are shown as escapes.
const visible = (text) =>
  String(text).replace(/[\p{Cc}\p{Cf}\u2028\u2029]/gu, (c) =>
    c === "\n" ? "\\n" : `\\u{${c.codePointAt(0).toString(16)}}`);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(2))
    if (child || child === 0) node.append(child instanceof Node ? child : visible(child));
  return node;
}
const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const dim = (...children) => h("p", { class: "dim" }, ...children);
const number = (n) => n.toLocaleString("en");
const seconds = (microseconds) => `${(microseconds / 1e6).toFixed(3)} s`;

function brief(path) {
  for (const [folder, name] of [[session.project, "$PROJECT"], [report.home, "~"]])
    if (folder && (path + "/").startsWith(folder + "/")) return name + path.slice(folder.length);
  return path;
}

// Long tables grow on demand. The column numbered `wide` may wrap.
function table(titles, rows, wide) {
  const body = h("tbody", {});
  const more = h("button", {});
  const cell = (value, i) =>
    h("td", { class: i === wide ? "" : `short ${/^(would-)?deny$/.test(value) ? value : ""}` }, value);
  more.onclick = () => {
    const shown = body.children.length;
    body.append(...rows.slice(shown, shown + ROWS_AT_ONCE).map((row) => h("tr", {}, row.map(cell))));
    more.textContent = `Show more (${number(rows.length - body.children.length)} left)`;
    more.hidden = body.children.length === rows.length;
  };
  more.onclick();
  if (!rows.length) return dim("None.");
  return h("div", {}, h("table", {}, h("tr", {}, titles.map((title) => h("th", {}, title))), body), more);
}

function timeline() {
  const [width, top, floor] = [1000, 22, 100];
  const step = width / page.timeline.length;
  const length = page.bucket * page.timeline.length;
  // On a logarithmic scale, or reads would flatten everything else.
  const heights = page.timeline.map((bucket) => bucket.map((count) => Math.log1p(count)));
  const tallest = Math.max(1, ...heights.map((bucket) => bucket.reduce((a, b) => a + b)));
  const bars = heights.map((bucket, i) => {
    let y = floor;
    return bucket.map((size, lane) => {
      const height = (size / tallest) * (floor - top);
      y -= height;
      return size > 0 && svg("rect", { class: LANES[lane], x: i * step, y, width: step * 0.85, height },
        svg("title", {}, `${seconds(i * page.bucket)}: ${page.timeline[i][lane]} ${LANES[lane]}`));
    });
  });
  const taken = new Set();
  const marks = report.findings.map((finding, i) => {
    const at = ((Date.parse(finding.time) - Date.parse(session.began)) * 1000 * width) / length;
    const x = Math.min(width - 6, Math.max(6, at || 0));
    let slot = Math.round(x / 11);
    while (taken.has(slot) && slot > 1) slot--;
    taken.add(slot);
    return svg("a", { href: `#finding-${i}`, class: finding.severity },
      svg("line", { x1: slot * 11, x2: x, y1: 10, y2: floor }), svg("circle", { cx: slot * 11, cy: 10, r: 5 }),
      svg("title", {}, finding.summary));
  });
  return [
    svg("svg", { viewBox: `0 0 ${width} 118`, role: "img", "aria-label": "Events over time" },
      bars, marks.reverse(), svg("text", { x: 4, y: 113 }, "0 s"),
      svg("text", { x: width - 4, y: 113, "text-anchor": "end" }, seconds(length))),
    dim(LANES.map((lane) => h("span", { class: `key ${lane}` }, lane)), h("small", {}, "Dots are findings.")),
  ];
}

function finding(f, i) {
  const serious = f.severity === "high" || f.severity === "medium";
  const outcome = (s) => ({ deny: "refused", "would-deny": "would be refused" })[s.verdict] ?? s.error;
  const frame = (fr) => `${fr.function ?? ""}+0x${fr.offset.toString(16)} in ${fr.module ?? "?"}`;
  const list = (items) => h("ol", {}, items.map((item) => h("li", {}, h("code", {}, item))));
  return h("details", { id: `finding-${i}`, class: `finding ${f.severity}`, ...(serious && i < 10 && { open: "" }) },
    h("summary", {}, h("b", {}, `${f.severity} ${f.rule}:`), " ", f.summary),
    serious && dim(f.why),
    h("ol", {}, f.steps.map((s) => h("li", {}, s.note && `${s.note}: `,
      h("code", {}, `${s.op} ${s.argv?.join(" ") ?? s.target}`), outcome(s) && ` (${outcome(s)})`))),
    h("details", {}, h("summary", { class: "dim" }, `Ancestry and stack of pid ${f.pid}`),
      list((f.ancestry ?? []).map((a) => `${a.pid}  ${a.command}`)),
      f.stack ? list(f.stack.map(frame)) : f.no_stack && dim(`No stack: ${f.no_stack}.`)));
}

// A node's children are built when it is first opened.
function command(node, open) {
  const label = [node.count > 1 && `${node.count}\u00d7 `, node.command,
    node.folded.length > 0 && h("span", { class: "dim" }, `  + ${node.folded.join(", ")}`)];
  if (!node.children.length) return h("div", { class: "tree leaf" }, label);
  const branch = h("details", { class: "tree" }, h("summary", {}, label));
  const expand = () => {
    if (branch.children.length === 1)
      for (const child of node.children) branch.append(command(child, open && node.children.length < 3));
  };
  branch.ontoggle = expand;
  if (open) {
    branch.open = true;
    expand();
  }
  return branch;
}

const changes = (lists) => table(["Change", "Path", "Files"],
  ["changed", "created", "deleted"].flatMap((kind) =>
    lists[kind].map((entry) => [kind, brief(entry.path), entry.files])), 1);

function events() {
  const rows = page.rows.map(([seq, time, ...rest]) => [seq, seconds(time), ...rest]);
  const texts = rows.map((row) => row.slice(2, 7).join(" ").toLowerCase());
  const input = h("input", { type: "search", "aria-label": "Search the events",
    placeholder: "Words that must all occur, as in: git create" });
  const results = h("div", { id: "results" });
  input.oninput = () => {
    const words = input.value.toLowerCase().split(" ");
    const found = rows.filter((_, i) => words.every((word) => texts[i].includes(word)));
    results.replaceChildren(table(["First", "At", "Pid", "Program", "Op", "Target", "Outcome", "Times"], found, 5));
  };
  input.oninput();
  return [dim(`${number(session.events)} events, with repeats folded into ${number(rows.length)} rows.`,
    page.left_out > 0 && ` ${number(page.left_out)} events did not fit; agenttrace events has them all.`),
  input, results];
}

const sections = [
  ["Timeline", timeline()],
  ["Findings", report.findings.length ? report.findings.map(finding) : dim("None.")],
  ["Refusals", table(["What", "By", "Calls", "Rule that would allow it, or the reason"], report.refusals.map((r) =>
    [r.example + (r.others ? " and others" : ""), r.programs.join(", "), r.calls,
      [r.rule, r.reason].filter(Boolean).join("  # ")]), 3)],
  ["Commands", [report.commands.map((node) => command(node, true)),
    report.commands_omitted > 0 && dim(`${number(report.commands_omitted)} more did not fit.`)]],
  ["Files", [h("h3", {}, "In the project"), changes(report.files.project),
    h("h3", {}, "Elsewhere"), changes(report.files.elsewhere),
    dim(`${number(report.files.temporary)} temporary files are not listed.`),
    h("details", {}, h("summary", {}, `Read outside the project (${report.reads.length})`),
      table(["Path", "Calls"], report.reads.map((entry) => [brief(entry.path), entry.calls]), 0))]],
  ["Hosts", table(["Op", "Target", "Address", "Programs", "Calls", "Bytes sent", "Bytes received", "Verdict"], report.hosts.map((e) =>
    [e.op, e.target, e.addr, e.programs.join(", "), e.calls, e.sent ?? "", e.received ?? "", e.verdict]), 1)],
  ["Events", events()],
];

document.title = visible(`agenttrace: ${session.id}`);
fill(document.querySelector("main"), {}, [
  h("h1", { class: report.verdict.severity ?? "calm" }, report.verdict.summary),
  h("p", {}, h("code", {}, `${session.mode} -- ${session.command.join(" ").slice(0, 300)}`)),
  dim(`Session ${session.id}, ${session.ended ? `exit ${session.status}` : session.state}, ` +
    `${number(session.events)} events`),
  report.gaps.map((gap) => h("p", { class: "medium" }, h("b", {}, "Gap: "), gap.message)),
  h("nav", {}, sections.map(([title]) => h("a", { href: `#${title.toLowerCase()}` }, title))),
  sections.map(([title, content]) => h("section", { id: title.toLowerCase() }, h("h2", {}, title), content)),
]);
