// The latest compaction at the chosen turn: why it happened, what left, and what changed in the notes.

const compactions = data.turns.flatMap((turn, n) => (turn.compacted ? [n] : []));
const MOST_LINKS = 40;

const positionsOf = (turn, kinds) =>
  spread(turn?.parts.flatMap(([kind, , runs]) => (kinds.includes(kind) ? runs : [])) ?? []);
const tokensOf = (turn, kind) => turn?.parts.find(([each]) => each === kind)?.[1] ?? 0;

function runsOf(positions) {
  const runs = [];
  for (const position of positions) {
    if (runs.at(-1)?.[1] === position - 1) runs.at(-1)[1] = position;
    else runs.push([position, position]);
  }
  return runs;
}

function whatLeft(before, turn) {
  const pinned = new Set(positionsOf(turn, ["request"]));
  const wasPinned = new Set(positionsOf(before, ["request"]));
  const rows = ["summarised", "dropped", "blanked", "previewed"].flatMap((kind) => {
    const earlier = new Set(positionsOf(before, [kind]));
    const isNew = (position) => !pinned.has(position) && (!earlier.has(position) || wasPinned.has(position));
    const runs = runsOf(positionsOf(turn, [kind]).filter(isNew));
    const links = runs.slice(0, MOST_LINKS).map(([first, last]) => sourceLink(first, last));
    return runs.length ? [h("p.row", badge(kind), links, runs.length > MOST_LINKS && "…")] : [];
  });
  if (tokensOf(turn, "recalled") < tokensOf(before, "recalled")) rows.push(h("p", say("excerpts_left")));
  return rows.length ? rows : h("p.quiet", say("nothing_left"));
}

function whatChanged(before, turn) {
  const [old, now] = [before, turn].map((each) => new Set(each ? blockAt(data.blocks, each) : []));
  const only = (lines, other) =>
    [...lines].filter((line) => !other.has(line) && !/^(<\/?memory|…?$)/.test(data.lines[line]));
  const changes = Object.entries({ removed: only(old, now), added: only(now, old) }).filter(
    ([, lines]) => lines.length,
  );
  if (!changes.length) return h("p.quiet", say("notes_unchanged"));
  return changes.map(([kind, lines]) =>
    h(`div.note.${kind}`, h("b.quiet", say(kind, { n: lines.length })), noteLines(joined(lines), cutOf(turn))),
  );
}

function compactionPanel() {
  const n = compactions.findLast((each) => each <= state.turn);
  if (n === undefined) return h("p.empty", say("no_compaction"));
  const [before, turn] = [data.turns[n - 1], data.turns[n]];
  const uncompacted = (before?.tokens ?? 0) + turn.whole - (before?.whole ?? 0);
  const reasons = turn.reasons.map((reason) => h("p", say(`why_${reason}`, { words: turn.compacted })));
  const section = (key, ...body) => h("article.card", { id: key }, h("h3", say(key)), body);
  return h(
    "div.list",
    { tabindex: 0 },
    section("why", reasons, h("p.row.quiet", turnLink(n), say("shrank", { from: uncompacted, to: turn.tokens }))),
    section("what_left", whatLeft(before, turn)),
    section("what_changed", whatChanged(before, turn)),
  );
}
