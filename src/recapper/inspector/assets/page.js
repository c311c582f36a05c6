// The frame of the page, and what happens when something is chosen.

const compactions = data.turns.flatMap((turn, n) => (turn.compacted ? [n] : []));
const compactionBefore = () => compactions.findLast((n) => n < state.turn);
const compactionAfter = () => compactions.find((n) => n > state.turn);

function showTurn(wanted) {
  state.turn = Math.min(Math.max(wanted, 0), data.turns.length - 1);
  state.source = null;
  const turn = data.turns[state.turn];
  for (const input of document.querySelectorAll(".controls input")) input.value = state.turn + 1;
  for (const cursor of document.querySelectorAll(".cursor")) cursor.follow();
  document.getElementById("previous").disabled = compactionBefore() === undefined;
  document.getElementById("next").disabled = compactionAfter() === undefined;
  const size = say("size", { tokens: turn.tokens, whole: turn.whole });
  document.getElementById("size").replaceChildren(size, turn.compacted ? badge("compacted") : "");
  if (state.tab === "context") showTab("context");
  drawOriginals();
}

function showSource(first, last = first) {
  state.source = [first, last];
  drawOriginals();
  document.getElementById("originals").scrollIntoView({ block: "nearest" });
}

function showTab(name) {
  state.tab = name;
  for (const tab of document.querySelectorAll("[role=tab]"))
    tab.setAttribute("aria-selected", tab.id === `tab-${name}`);
  document.getElementById("panel").replaceChildren(...[TABS[name].draw()].flat().filter(Boolean));
}

function heading() {
  const figure = (key, value) => h("div", h("dd", number(value)), h("dt", say(key)));
  const translate = () => {
    state.language = state.language === "zh" ? "en" : "zh";
    drawPage();
  };
  return h(
    "header.top",
    h(
      "div.name",
      h("h1", h("span.brand", "recapper"), h("bdi", data.title)),
      h("p.quiet", say(data.stored ? "from_store" : "from_file", data)),
    ),
    h(
      "dl",
      figure("messages", data.originals.length),
      figure("turns", data.turns.length),
      figure(data.stored ? "replayed_compactions" : "compactions", compactions.length),
      figure("budget", data.budget),
    ),
    button(say("other_language"), translate, { id: "language" }),
  );
}

function controls() {
  const range = { min: 1, max: data.turns.length, "aria-label": say("turn") };
  const choose = (event) => showTurn(Math.round(event.target.value) - 1);
  return h(
    "div.controls",
    h("label", say("turn"), h("input", { type: "number", onchange: choose, ...range })),
    h("input", { type: "range", oninput: choose, ...range }),
    h("span", { id: "size" }),
    button(say("previous_compaction"), () => showTurn(compactionBefore()), { id: "previous" }),
    button(say("next_compaction"), () => showTurn(compactionAfter()), { id: "next" }),
  );
}

function drawPage() {
  const tabs = Object.entries(TABS).map(([name, { count }]) =>
    button([say(name), count !== undefined && h("small", number(count))], () => showTab(name), {
      role: "tab",
      id: `tab-${name}`,
    }),
  );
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
        h("nav.tabs", { role: "tablist" }, tabs),
        h("div.body", { id: "panel", role: "tabpanel" }),
      ),
      h(
        "section.sheet.pane",
        h("div.tabs", h("h2", say("originals")), h("span.end.quiet", say("fates"))),
        h("div.body", { id: "originals" }),
      ),
    ),
  );
  drawCharts();
  showTab(state.tab);
  showTurn(state.turn);
}

drawPage();
addEventListener("resize", drawCharts);
