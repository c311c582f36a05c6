// The frame of the page, and drawing again what a choice has changed.

const notesTab = (all, card) => ({
  offered: () => all.length > 0,
  count: () => standing(all).length,
  draw: () => [h("p.lead.quiet", say("notes_at", { n: state.turn + 1 })), listOf(standing(all), card)],
});
const TABS = {
  context: { offered: () => true, draw: contextPanel },
  search: { offered: searchPattern, count: () => searchResults().messages.length, draw: searchPanel },
  compaction: { offered: () => compactions.length > 0, draw: compactionPanel },
  ...Object.fromEntries(NOTE_TABS.map(([name, all, card]) => [name, notesTab(all, card)])),
};

const byId = (id) => document.getElementById(id);
const compactionBefore = () => compactions.findLast((n) => n < state.turn);
const compactionAfter = () => compactions.find((n) => n > state.turn);

function heading() {
  const figure = (key, value) => h("div", h("dd", value), h("dt", say(key)));
  const bill = h("button.link", { type: "button", id: "bill-button", popovertarget: "bill" }, percent(data.bill.cost));
  const translate = () => go({ language: state.language === "zh" ? "en" : "zh" });
  return h(
    "header.top",
    h(
      "div.name",
      h("h1", h("span.brand", "recapper"), h("bdi", data.title)),
      h("p.quiet", say(data.stored ? "from_store" : "from_file", data)),
    ),
    h(
      "dl",
      figure("messages", number(data.originals.length)),
      figure("turns", number(data.turns.length)),
      figure(data.stored ? "replayed_compactions" : "compactions", number(compactions.length)),
      figure("budget", number(data.budget)),
      figure("bill", bill),
    ),
    billDetails(),
    button(say("other_language"), translate, { id: "language" }),
  );
}

function controls() {
  const range = { min: 1, max: data.turns.length, autocomplete: "off", "aria-label": say("turn") };
  const choose = (event) => goToTurn(event.target.value - 1, event.target.id === "slider" ? "slider" : null);
  const slide = (event) => change({ turn: event.target.value - 1, source: null });
  const search = (event) => go({ query: event.target.value, tab: "search" }, "query");
  const step = (id, target) => button(say(`${id}_compaction`), () => goToTurn(target()), { id });
  const hint = { placeholder: say("search_hint"), "aria-label": say("search_hint") };
  return h(
    "div.controls",
    h("input", { type: "search", id: "query", autocomplete: "off", oninput: search, ...hint }),
    h("label", say("turn"), h("input", { type: "number", id: "turn", onchange: choose, ...range })),
    h("input", { type: "range", id: "slider", oninput: slide, onchange: choose, ...range }),
    step("previous", compactionBefore),
    step("next", compactionAfter),
  );
}

function moveAmongTabs(event) {
  const names = Object.keys(TABS).filter((name) => TABS[name].offered()),
    now = names.indexOf(state.tab);
  const wanted = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: -1 }[event.key];
  if (wanted === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  go({ tab: names.at(wanted % names.length) }, "tabs");
  byId(`tab-${state.tab}`).focus();
}

function drawFrame() {
  const tab = (name) =>
    button([], () => go({ tab: name }), { role: "tab", id: `tab-${name}`, "aria-controls": "panel" });
  document.documentElement.lang = state.language;
  document.title = `${data.title} · recapper`;
  document.body.replaceChildren(
    heading(),
    ...data.errors.map((error) => h("p.alert", say("model_failed", { error }))),
    h("section.sheet", h("div", { id: "charts" }), controls()),
    h(
      "main",
      h(
        "section.sheet.pane",
        h("nav.tabs", { role: "tablist", onkeydown: moveAmongTabs }, Object.keys(TABS).map(tab)),
        h("div.body", { id: "panel", role: "tabpanel", tabindex: -1 }),
      ),
      h(
        "section.sheet.pane",
        h("div.tabs", h("h2", say("originals")), h("span.end.quiet", say("fates"))),
        h("div.body", { id: "originals", tabindex: -1 }),
      ),
    ),
  );
}

function drawControls() {
  const turn = currentTurn();
  byId("turn").value = byId("slider").value = state.turn + 1;
  if (byId("query").value !== state.query) byId("query").value = state.query;
  byId("previous").ariaDisabled = compactionBefore() === undefined;
  byId("next").ariaDisabled = compactionAfter() === undefined;
  const size = say("size", { tokens: turn.tokens, whole: turn.whole });
  byId("size").replaceChildren(size, turn.compacted ? badge("compacted") : "");
  for (const cursor of document.querySelectorAll(".cursor")) cursor.follow();
  for (const [name, { offered, count }] of Object.entries(TABS)) {
    const tab = byId(`tab-${name}`);
    tab.hidden = !offered();
    tab.ariaSelected = name === state.tab;
    tab.tabIndex = name === state.tab ? 0 : -1;
    tab.replaceChildren(say(name), count && offered() ? h("small", number(count())) : "");
  }
}

function drawPanel() {
  byId("panel").setAttribute("aria-labelledby", `tab-${state.tab}`);
  byId("panel").replaceChildren(...[TABS[state.tab].draw()].flat().filter(Boolean));
  const list = byId("panel").querySelector(".list"),
    match = state.tab !== "search" && list?.querySelector("mark");
  if (match) list.scrollTop = match.offsetTop - list.clientHeight / 2;
}

// Each part of the page, with the choices that it depends on.
const PARTS = [
  [drawFrame, ["language"]],
  [drawCharts, ["language", "query"]],
  [drawControls, ["language", "query", "turn", "tab"]],
  [drawPanel, ["language", "query", "turn", "tab"]],
  [drawOriginals, ["language", "query", "turn", "source"]],
];
let drawn = {};

// If the focused element is replaced, the focus goes to its successor, or else to the pane that held it.
function draw() {
  const focused = document.activeElement,
    pane = focused.closest(".body");
  for (const [drawPart, choices] of PARTS) if (choices.some((choice) => drawn[choice] !== state[choice])) drawPart();
  drawn = { ...state };
  if (!focused.isConnected) (byId(focused.id) ?? byId(pane?.id))?.focus({ preventScroll: true });
}

readAddress();
addEventListener("popstate", readAddress);
addEventListener("resize", () => {
  drawCharts();
  drawControls();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("[type=search]")) return;
  event.preventDefault();
  byId("query").focus();
});
