// Whether the model had a word at each turn, and by what route.

const ROUTES = ["window", "notes", "excerpt"];

// A pattern for one UTF-16 unit, also as JSON escapes it. A speaker's name is sent with "_" for each space.
function spellings(unit) {
  if (unit === " ") return "(?:[^\\S\\n]+|_)";
  const code = (each) => each.charCodeAt(0).toString(16).padStart(4, "0");
  const cases = [unit, unit.toLowerCase(), unit.toUpperCase()].filter((each) => each.length === 1);
  const backslashes = `\\"/`.includes(unit) ? "\\\\{0,3}" : "";
  return `(?:${backslashes}\\u${code(unit)}|\\\\{1,2}u(?:${[...new Set(cases)].map(code).join("|")}))`;
}

const patternFor = lastResult((query) => {
  const units = query.trim().replace(/\s+/g, " ").split("");
  return units.length ? new RegExp(`(${units.map(spellings).join("")})`, "i") : null;
});
const searchPattern = () => patternFor(state.query);

// `messages` are the positions that hold the words. `routes` has a set for each turn.
const resultsFor = lastResult((pattern) => {
  const messages = data.originals.flatMap(([, name, text], n) => (pattern.test(`${name}\n${text}`) ? [n + 1] : []));
  const lines = data.lines.map((line) => pattern.test(line));
  const holds = (piece) => piece.lines.some((line) => lines[line]);
  const rewritten = data.rewritten.map(([, name], n) => [
    ...(pattern.test(name) ? ["window"] : []),
    ...rewrittenPieces[n].filter(holds).map((piece) => piece.route),
  ]);
  const routes = data.turns.map((turn) => {
    const found = new Set();
    for (const [first, last] of turn.sent) {
      if (countThrough(messages, last) > countThrough(messages, first - 1)) found.add("window");
      for (let id = Math.max(first, data.originals.length + 1); id <= last; id++)
        for (const route of rewritten[id - data.originals.length - 1]) found.add(route);
    }
    if (blockAt(data.stored_blocks, turn).some((line) => lines[line])) found.add("notes");
    if (!found.size && messages[0] <= turn.at) found.add("missing");
    return found;
  });
  return { messages, routes };
});
const searchResults = () => resultsFor(searchPattern());

function verdict({ messages, routes }) {
  const now = routes[state.turn],
    values = { n: state.turn + 1 };
  const had = (found) => found.size && !found.has("missing");
  if (had(now)) return [say("had_it", values), ROUTES.filter((route) => now.has(route)).map((route) => badge(route))];
  if (!now.size) return say(messages.length ? "not_said_yet" : "never_said", values);
  const before = routes.findLastIndex((found, turn) => turn < state.turn && had(found));
  const after = routes.findIndex((found, turn) => turn > state.turn && had(found));
  // An excerpt comes only when it is asked for, so what left is what the window or the notes last held.
  const left =
    routes.findLastIndex((found, turn) => turn < state.turn && (found.has("window") || found.has("notes"))) + 1;
  const explain = () => go({ turn: left, tab: "compaction", source: null });
  return [
    h("b.missing", say("lacked_it", values)),
    before >= 0 && turnLink(before, say("last_had", { n: before + 1 })),
    left && data.turns[left].compacted && button(say("see_why"), explain, { class: "link" }),
    after >= 0 && turnLink(after, say("next_had", { n: after + 1 })),
  ];
}

function searchPanel() {
  const results = searchResults();
  return [
    h("p.lead", { id: "verdict" }, verdict(results)),
    paged(results.messages.length, (n) => original(results.messages[n], sourceLink(results.messages[n]))),
  ];
}
