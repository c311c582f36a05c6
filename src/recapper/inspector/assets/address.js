// What is chosen on the page lives in its address, so a link, a reload and Back all show the same thing.

const state = {};
let lastControl = null;

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [first, last = first] = (given.get("source") ?? "").split("-").map(Number);
  const [language, tab] = [given.get("lang"), given.get("tab")];
  lastControl = null;
  change({
    turn: (Number(given.get("turn")) || data.turns.length) - 1,
    tab: Object.hasOwn(TABS, tab) ? tab : "context",
    language: Object.hasOwn(data.labels, language) ? language : data.language,
    query: given.get("q") ?? "",
    source: isPosition(first) && isPosition(last) ? [first, last] : null,
  });
}

// Shows a choice, and leaves the address as it is.
function change(choice) {
  Object.assign(state, choice);
  state.turn = Math.min(Math.max(Math.round(state.turn), 0), data.turns.length - 1);
  if (!TABS[state.tab].offered()) state.tab = "context";
  draw();
}

// Shows a choice, and records it. A run of choices with one `control`, such as typing, is one step for Back.
function go(choice, control = null) {
  change(choice);
  const values = { turn: state.turn + 1, tab: state.tab, lang: state.language };
  if (state.query) values.q = state.query;
  if (state.source) values.source = state.source.join("-");
  const address = `#${new URLSearchParams(values)}`;
  if (address === location.hash) return;
  history[control && control === lastControl ? "replaceState" : "pushState"](null, "", address);
  lastControl = control;
}

const goToTurn = (turn, control) => go({ turn, source: null }, control);
