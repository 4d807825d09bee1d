
// Events over time. Dragging over it selects that time.

const LANES = ["read", "change", "exec", "network", "refused"];
const LANE_OF = { read: 0, list: 0, exec: 2, other: 2, connect: 3, listen: 3, dns: 3 };
const BUCKETS = 200;

function timelineBars(events) {
  const lanes = report.page.ops.map((op) => LANE_OF[op] ?? 1);
  const counts = Array.from({ length: BUCKETS }, () => LANES.map(() => 0));
  for (let i = 0; i < events.count; i++) {
    const bucket = Math.min(BUCKETS - 1, Math.floor((events.time[i] / events.last) * BUCKETS));
    counts[bucket][events.verdict[i] ? 4 : lanes[events.op[i]]]++;
  }
  // On a logarithmic scale, or reads would flatten everything else.
  const heights = counts.map((bucket) => bucket.map((count) => Math.log1p(count)));
  const tallest = Math.max(1, ...heights.map((bucket) => bucket.reduce((a, b) => a + b)));
  return heights.map((bucket, x) => {
    let y = 1;
    return bucket.map((size, lane) =>
      size > 0 && svg("rect", { class: LANES[lane], x, y: (y -= size / tallest), width: 0.8, height: size / tallest }));
  });
}

// Labels that would overlap are left out.
function timelineMarks(events, items, gap, mark) {
  let free = 0;
  return items.map(([time, item]) => [Math.min(98, (100 * sinceStart(time)) / events.last), item])
    .filter(([x]) => x >= 0).sort((a, b) => a[0] - b[0])
    .map(([x, item]) => {
      if (x < free) return null;
      free = x + gap;
      const node = mark(item);
      node.style.left = `${x}%`;
      return node;
    });
}

// @select gets the seconds of both ends, or two empty strings after a click.
function timeline(events, select) {
  const range = h("div", { class: "range", hidden: true });
  const plot = h("div", { class: "plot", id: "timeline" },
    svg("svg", { viewBox: `0 0 ${BUCKETS} 1`, preserveAspectRatio: "none", role: "img", "aria-label": "Events over time" },
      timelineBars(events)), range);
  const secondsAt = (x) => {
    const box = plot.getBoundingClientRect();
    return (Math.min(1, Math.max(0, (x - box.left) / box.width)) * events.last) / 1e6;
  };
  const ends = (a, b) => [
    String(Math.floor(secondsAt(Math.min(a, b)) * 1000) / 1000), String(Math.ceil(secondsAt(Math.max(a, b)) * 1000) / 1000)];
  const show = (since, until) => {
    const percent = (seconds) => Math.min(100, Math.max(0, (seconds * 1e8) / events.last));
    range.hidden = !since && !until;
    range.style.left = `${percent(since || 0)}%`;
    range.style.right = `${100 - percent(until || Infinity)}%`;
  };

  plot.onpointerdown = (down) => {
    plot.setPointerCapture(down.pointerId);
    plot.onpointermove = (move) => show(...ends(down.clientX, move.clientX));
    plot.onpointerup = (up) => select(...(Math.abs(up.clientX - down.clientX) < 4 ? ["", ""] : ends(down.clientX, up.clientX)));
    plot.onlostpointercapture = () => (plot.onpointermove = plot.onpointerup = null);
  };

  const findings = report.findings.map((finding, i) => [finding.time, i]).filter(([, i]) => isSerious(report.findings[i]));
  const node = h("div", { class: "card chart" },
    h("div", { class: "marks" }, timelineMarks(events, findings, 1.5, (i) =>
      h("button", { class: `dot ${report.findings[i].severity}`, "aria-label": `Finding: ${visible(report.findings[i].summary)}`,
        title: visible(report.findings[i].summary), onclick: () => reveal(`finding-${i}`, "findings") }))),
    plot,
    h("div", { class: "marks", "aria-hidden": "true" }, timelineMarks(events, report.steps.map((step) => [step.began, step.n]), 5, (n) =>
      h("span", { class: "tick" }, n))),
    h("p", { class: "dim keys" }, LANES.map((lane) => h("span", { class: `key ${lane}` }, lane === "refused" ? refusedWord() : lane)),
      h("span", {}, `${duration(events.last)} in all. Numbers are steps. Drag to select a time.`)));
  return { node, show };
}
