
// A running session, as `agenttrace watch --web` serves it.

const isLive = report === null;
const live = { node: h("section", { id: "live", "aria-label": "Live session" }), message: h("p", { role: "alert" }), shown: "", version: "", due: 0 };
const POLL_MILLISECONDS = 300;
// A click that was meant for what was there before must not answer a new question.
const SETTLE_MILLISECONDS = 500;

// The token is no cookie, as those go to every port of this machine.
async function request(path, body) {
  const response = await fetch(path, { method: body ? "POST" : "GET", body: body && JSON.stringify(body),
    headers: { Authorization: `Bearer ${localStorage.getItem("token")}` } });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function logIn() {
  const once = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!once) return;
  history.replaceState(null, "", "#");
  // If the code has been used, this browser may well have the token.
  await request("/token", { code: once }).then(({ token }) => localStorage.setItem("token", token), () => {});
}

function action(id, label, path, body) {
  const button = h("button", { type: "button", id, disabled: true, onclick: async () => {
    button.disabled = true;
    replace(live.message, await request(path, body).then((answer) => answer.message, (error) => error.message));
  } }, label);
  setTimeout(() => (button.disabled = false), SETTLE_MILLISECONDS);
  return button;
}

function questionView({ id, program, wants, command, rules, caution, choices, waiting }) {
  return h("div", { class: "card question", role: "alertdialog", "aria-label": "A question" },
    h("h2", {}, `${oneLine(program)} wants: `, code(wants)),
    command && h("p", {}, "In ", code(command)),
    rules.map((rule) => h("p", {}, "Rule: ", code(rule))),
    caution && h("p", {}, badge("high", "careful"), " ", caution),
    h("p", { class: "links" }, choices.map(([key, label]) => action(`answer-${key}`, oneLine(label), "/answer", { id, key })),
      h("span", { class: "dim", id: "seconds" })),
    waiting > 1 && dim(`${counted(waiting - 1, "more question")} after this one.`));
}

function offersView(offers) {
  return offers.length > 0 && list(offers, (offer, i) => row(code(offer.rule), h("span", { class: "dim" }, offer.who),
      action(`accept-${i}`, "Accept", "/accept", { rule: offer.rule }),
      offer.caution && h("span", { class: "line" }, badge("high", "careful"), " ", offer.caution)));
}

function showState({ question, running, seconds }) {
  const stop = () => replace(document.getElementById("stopper"), action("really-stop", "Yes, stop it", "/stop", {}));
  const shown = JSON.stringify([question, running]);
  if (shown !== live.shown) {
    live.shown = shown;
    replace(live.node,
      h("p", { class: "links" }, badge(running ? "calm" : "plain", running ? "live" : "ended"),
        running && h("span", { id: "stopper" }, h("button", { type: "button", id: "stop", onclick: stop }, "Stop the command"))),
      live.message, question && questionView(question));
  }
  if (question) replace(document.getElementById("seconds"), seconds !== null && `${seconds} s left`);
  document.title = question ? "(?) agenttrace" : "agenttrace";
}

// A large report takes a while, and is then asked for less often.
async function follow(show) {
  try {
    const state = await request("/state");
    showState(state);
    if (state.version !== live.version && performance.now() >= live.due) {
      const began = performance.now();
      await show(await request("/report"));
      live.version = state.version;
      live.due = began + 4 * (performance.now() - began);
    }
    setTimeout(follow, POLL_MILLISECONDS, show);
  } catch (error) {
    replace(live.node, h("p", { role: "alert" }, badge("medium", "not live"), " ",
      error instanceof TypeError ? "agenttrace watch has ended." : error.message));
  }
}
