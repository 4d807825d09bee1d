
// The table of events, with the filters of `agenttrace events`. They are kept in the page's address.

const FILTERS = { search: "Search", process: "Process", op: "Operation", verdict: "Verdict", step: "Step", since: "From (s)", until: "To (s)" };
const eventsView = { controls: {}, events: null, chart: null, holder: h("div", {}), results: h("div", { id: "results" }),
  status: h("p", { class: "dim", role: "status" }) };

// Remembers the answer for each text, as most events share theirs with many others.
function byText(events, test) {
  const known = new Uint8Array(events.texts.length);
  return (index) => (known[index] ||= test(events.texts[index]) ? 1 : 2) === 1;
}

function isBy(caller, process) {
  const [pid, name, exe] = caller.split("\t");
  return /^\d+$/.test(process) ? Number(pid) === Number(process) : [name, exe, exe?.split("/").pop()].includes(process);
}

function matchingEvents(events, filter) {
  const { ops, verdicts } = report.page;
  const tests = [];
  const caller = byText(events, (text) => isBy(text, filter.process));
  const microseconds = (seconds) => Math.round(seconds * 1e6);

  if (filter.process) tests.push((i) => caller(events.caller[i]));
  if (filter.op) tests.push((i) => ops[events.op[i]] === filter.op);
  if (filter.verdict) tests.push((i) => verdicts[events.verdict[i]] === filter.verdict);
  if (filter.step) tests.push((i) => events.step[i] === Number(filter.step));
  if (filter.since) tests.push((i) => events.time[i] >= microseconds(filter.since));
  if (filter.until) tests.push((i) => events.time[i] <= microseconds(filter.until));
  for (const word of filter.search.toLowerCase().split(" ").filter(Boolean)) {
    const has = byText(events, (text) => text.toLowerCase().includes(word) || withTilde(text).toLowerCase().includes(word));
    tests.push((i) => ops[events.op[i]] === word || has(events.target[i]) || has(events.note[i]) || has(events.caller[i]));
  }

  const found = [];
  for (let i = 0; i < events.count; i++) if (tests.every((test) => test(i))) found.push(i);
  return found;
}

function eventRow(events, i) {
  const [pid, name] = events.texts[events.caller[i]].split("\t");
  const note = events.texts[events.note[i]];
  const verdict = ["", "refused", "would be refused"][events.verdict[i]];
  const cell = (kind, ...children) => h("td", { class: kind }, children);
  return h("tr", { "data-seq": events.seq[i] },
    cell("dim", (events.time[i] / 1e6).toFixed(3)),
    cell("step", events.step[i] > 0 && link(events.step[i], () => reveal(`step-${events.step[i]}`, "steps"))),
    cell("who", name, " ", h("span", { class: "dim pid" }, pid)),
    cell("op", report.page.ops[events.op[i]]),
    cell("target", oneLine(events.texts[events.target[i]].split(" -> ").map(brief).join(" -> ")), note && h("div", { class: "dim" }, oneLine(note))),
    cell("outcome", verdict ? badge("high", verdict) : h("span", { class: "dim" }, report.page.errors[events.error[i]])));
}

function commandFor(filter) {
  const word = (text) => (/^[\w./+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const options = Object.keys(FILTERS).filter((name) => filter[name]).map((name) => `--${name} ${word(filter[name])}`);
  return !filter.search && ["agenttrace events", word(report.session.id), ...options].join(" ");
}

function applyFilters() {
  const { controls, events, chart, results, status } = eventsView;
  const filter = Object.fromEntries(Object.entries(controls).map(([name, control]) => [name, control.value.trim()]));
  const found = matchingEvents(events, filter);
  const body = h("tbody", {});
  const command = commandFor(filter);
  const address = new URLSearchParams(Object.entries(filter).filter(([, value]) => value)).toString();

  if (address !== location.hash.slice(1)) history.replaceState(null, "", `#${address}`);
  chart.show(filter.since, filter.until);
  replace(status, h("b", { id: "count" }, number(found.length)), ` of ${counted(report.session.events, "event")}. `,
    events.count < report.session.events && `Only the first ${number(events.count)} fit in this page. `,
    command && ["The same as ", code(command)]);
  replace(results, found.length > 0 && [
    h("table", { class: "card" },
      h("thead", {}, h("tr", {}, ["At (s)", "Step", "Process", "Operation", "Target", "Outcome"].map((title) => h("th", {}, title)))), body),
    grow(body, found.length, (i) => eventRow(events, found[i]))]);
}

function setFilters(values) {
  for (const [name, control] of Object.entries(eventsView.controls)) control.value = values[name] ?? "";
}

function showEvents(values) {
  setFilters(values);
  applyFilters();
  reveal("events", "events");
}

function filterControl(name) {
  const choices = { op: report.page.ops.map((op) => [op, op]),
    verdict: [["allow", "allowed"], ["deny", "refused"], ["would-deny", "would be refused"]] }[name];
  const kinds = { search: { type: "search", placeholder: "words that must all occur" }, process: { placeholder: "pid or name" },
    step: { type: "number", min: 0 } };
  const attributes = { id: `filter-${name}`, oninput: applyFilters };
  return choices
    ? h("select", attributes, [["", "any"], ...choices].map(([value, label]) => Object.assign(h("option", {}, label), { value })))
    : h("input", { ...attributes, ...(kinds[name] ?? { type: "number", min: 0, step: "any" }) });
}

// The controls are built once, so that an update does not disturb typing.
function eventsSection() {
  const { controls, holder, status, results } = eventsView;
  const readAddress = () => setFilters(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  const form = h("form", { class: "filters", onsubmit: (event) => event.preventDefault() },
    Object.entries(FILTERS).map(([name, label]) => h("label", { class: name }, label, (controls[name] = filterControl(name)))),
    h("button", { type: "button", onclick: () => showEvents({}) }, "Clear"));

  readAddress();
  addEventListener("hashchange", () => {
    readAddress();
    applyFilters();
  });
  return [holder, form, status, results];
}

function updateEvents(events) {
  const select = (since, until) => {
    eventsView.controls.since.value = since;
    eventsView.controls.until.value = until;
    applyFilters();
  };
  eventsView.events = events;
  eventsView.chart = timeline(events, select);
  replace(eventsView.holder, eventsView.chart.node);
  applyFilters();
}
