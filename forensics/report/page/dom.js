"use strict";
// Building elements. Everything from the record goes in as text nodes, and never as markup.

let report = JSON.parse(document.getElementById("report").textContent);
const ROWS_AT_ONCE = 200;

// Controls, and the characters that reverse or hide text, are shown as escapes.
const visible = (text) =>
  String(text).replace(/(?![\n\t])[\p{Cc}\p{Cf}\u2028\u2029]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
const oneLine = (text) => text.replaceAll("\n", "\\n");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value || value === 0) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity))
    if (child || child === 0) node.append(child instanceof Node ? child : visible(child));
  return node;
}
const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const replace = (node, ...children) => node.replaceChildren(...h("div", {}, children).childNodes);

const dim = (...children) => h("p", { class: "dim" }, children);
const code = (text) => h("code", {}, oneLine(text));
const badge = (tone, ...children) => h("span", { class: `badge ${tone}` }, children);
const link = (label, onclick) => h("button", { class: "link", type: "button", onclick }, label);

const number = (n) => n.toLocaleString("en");
const counted = (n, word) => `${number(n)} ${word}${n === 1 ? "" : "s"}`;
const sinceStart = (time) => (Date.parse(time) - Date.parse(report.session.began)) * 1000;
const isDryRun = () => report.session.mode === "dry-run";
const refusedWord = () => (isDryRun() ? "would be refused" : "refused");
const isSerious = (finding) => finding.severity === "high" || finding.severity === "medium";

function duration(microseconds) {
  const s = microseconds / 1e6;
  if (s < 1) return `${Math.round(s * 1000)} ms`;
  if (s < 60) return `${s.toFixed(1)} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${Math.floor(s % 60)} s`;
  return `${Math.floor(s / 3600)} h ${Math.floor((s % 3600) / 60)} min`;
}

function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log10(n || 1) / 3));
  return `${(n / 1000 ** power).toFixed(power && 1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

const below = (path, folder) => folder && (path + "/").startsWith(folder + "/");
const withTilde = (path) => (below(path, report.home) ? "~" + path.slice(report.home.length) : path);
const brief = (path) =>
  below(path, report.session.project) ? path.slice(report.session.project.length + 1) || "." : withTilde(path);

// What the user has opened or closed, by id. It outlasts a live page's updates.
const opened = new Map();

// A <details> whose content is built when it is first opened.
function fold(id, attributes, summary, content) {
  const node = h("details", { ...attributes, id, open: opened.get(id) ?? attributes.open },
    h("summary", { id: `${id}-head` }, summary));
  node.expand = () => node.children.length === 1 && node.append(h("div", { class: "body" }, content()));
  node.ontoggle = () => {
    opened.set(id, node.open);
    if (node.open) node.expand();
  };
  if (node.open) node.expand();
  return node;
}

// A long list grows on demand. @parent gets the items, and the button is returned.
function grow(parent, count, item) {
  const more = h("button", { type: "button" });
  more.grow = () => {
    const from = parent.children.length;
    for (let i = from; i < Math.min(count, from + ROWS_AT_ONCE); i++) parent.append(item(i));
    more.textContent = `Show more (${number(count - parent.children.length)} left)`;
    more.hidden = parent.children.length === count;
  };
  more.onclick = more.grow;
  more.grow();
  return more;
}

function list(items, item) {
  const parent = h("div", { class: "list" });
  return [parent, grow(parent, items.length, (i) => item(items[i], i))];
}

const row = (...children) => h("div", { class: "row" }, children);

function reveal(id, section) {
  const more = document.querySelector(`#${section} > .list + button`);
  while (!document.getElementById(id) && more && !more.hidden) more.grow();
  const node = document.getElementById(id);
  if (!node) return;
  node.open = true;
  node.expand?.();
  node.querySelector("summary, h2").focus({ preventScroll: true });
  node.scrollIntoView({ block: "start" });
}

function copyable(command) {
  const text = code(command);
  const copy = async (event) => {
    getSelection().selectAllChildren(text);
    await navigator.clipboard.writeText(command);
    event.target.textContent = "Copied";
  };
  return h("div", { class: "copyable" }, text, h("button", { type: "button", onclick: copy }, "Copy"));
}
