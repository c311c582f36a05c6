// The notes as they stand at the chosen turn, each linked to its originals.

const standing = (notes) => notes.filter((note) => note.since <= currentTurn().at && !(note.until <= currentTurn().at));

const card = (heading, ...body) => h("article.card", h("header", heading), body);
const field = (key, text) => text && h("div.field", h("span.quiet", say(key)), longText(text));
const writer = (note) => h("span.end.quiet", say(`by_${note.writer}`));
const listOf = (items, draw) => paged(items.length, (n) => draw(items[n]));

const children = new Map();
const summaries = data.summaries.map((summary, index) => ({ ...summary, index }));
for (const summary of summaries) {
  if (!children.has(summary.parent)) children.set(summary.parent, []);
  children.get(summary.parent).push(summary);
}

function summaryCard(summary) {
  const below = children.get(summary.index) ?? [];
  const open = (event) => event.target.children.length === 1 && event.target.append(listOf(below, summaryCard));
  const level = summary.level ? say("level", { n: summary.level }) : say("leaf");
  return card(
    [
      h("b", level),
      sourceLink(summary.start, summary.position),
      badge(summary.outcome === "repaired" ? "mended" : summary.outcome),
      writer(summary),
    ],
    longText(summary.text, linked),
    field("state", summary.state),
    summary.problems.map((problem) => field("problem", problem)),
    below.length && h("details", { ontoggle: open }, h("summary", say("made_from", { n: below.length }))),
  );
}

const origin = (fact) => (fact.elsewhere ? h("bdi.quiet", fact.elsewhere) : sourceLink(fact.start));
const KINDS = ["fact", "instruction", "identifier", "statement"];
const facts = [...data.facts].sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));

function factCard(fact) {
  const earlier = fact.history.map((old) => h("li", h("del", old.value), " ", origin(old))).reverse();
  return card(
    [
      badge(fact.kind, "memory"),
      fact.key && h("code", fact.key),
      origin(fact),
      fact.pinned && badge("pinned"),
      writer(fact),
    ],
    longText(fact.kind === "identifier" ? fact.quote : fact.value),
    fact.kind === "fact" && fact.quote !== fact.value && field("quote", fact.quote),
    earlier.length && h("div.field", h("span.quiet", say("history")), h("ol.history", earlier)),
  );
}

const signals = data.signals.filter((signal) => signal.urgent || signal.turning_point);

function signalCard(signal) {
  const tone = signal.urgent ? "bad" : signal.kind === "calm" ? "good" : "warn";
  const resolved = state.turn === data.turns.length - 1 ? badge("resolved") : badge("resolved_by_end", "resolved");
  const status = signal.urgent && (signal.resolved ? resolved : badge("unresolved"));
  const severity = h("span.end.quiet", `${say("severity")} ${signal.severity.toFixed(2)}`);
  return card([badge(signal.kind, tone), status, sourceLink(signal.position), severity], longText(signal.quote));
}

function episodeCard(episode) {
  const importance = h("span.quiet", `${say("importance")} ${episode.importance.toFixed(1)}`);
  return card(
    [
      badge(episode.result),
      h("bdi", episode.category),
      sourceLink(episode.start, episode.position),
      importance,
      writer(episode),
    ],
    ["goal", "summary", "reasoning", "action"].map((key) => field(key, episode[key])),
    episode.failures.map((failure) => field("failure", failure)),
    field("next_step", episode.next_step),
  );
}

function attemptCard(attempt) {
  const times = h("span.end.quiet", say("failures", { n: attempt.count }));
  return card(
    [
      badge(attempt.passed ? "passed" : "failure"),
      sourceLink(attempt.start),
      attempt.position > attempt.start && sourceLink(attempt.position),
      times,
    ],
    h("div.code", longText(attempt.command)),
    attempt.errors.map((error) => field("error", error)),
  );
}

const NOTE_TABS = [
  ["summaries", summaries, summaryCard],
  ["facts", facts, factCard],
  ["signals", signals, signalCard],
  ["episodes", data.episodes, episodeCard],
  ["attempts", data.attempts, attemptCard],
];
