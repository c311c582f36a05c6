// What the model saw at the chosen turn, and the originals.

const ROUTE_OF_TAG = { "<memory>": "notes", "<memory-notes>": "excerpt" };

const among = (runs, position) => runs.some(([first, last]) => first <= position && position <= last);
const spread = (runs) => runs.flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, n) => first + n));
const cutOf = (turn) => turn.parts.find(([kind]) => kind === "summarised" || kind === "dropped")?.[2][0][1] ?? 0;
const blockAt = (blocks, turn) => blocks[countThrough(blocks, turn.at, (block) => block.at) - 1]?.lines ?? [];

// Each message that recapper rewrote, as runs of lines: the memory block, excerpts, and the conversation's own words.
const rewrittenPieces = data.rewritten.map(([, , lines]) => {
  const pieces = [{ route: "window", lines: [] }];
  for (const line of lines) {
    const text = data.lines[line];
    if (Object.hasOwn(ROUTE_OF_TAG, text)) pieces.push({ route: ROUTE_OF_TAG[text], lines: [] });
    pieces.at(-1).lines.push(line);
    if (text.startsWith("</memory")) pieces.push({ route: "window", lines: [] });
  }
  return pieces;
});

const speaker = (role, name) => [h("b.role", say(role)), name && h("bdi.quiet", marked(name))];
const noteBlock = (text, kind) => h(`div.note.${kind}`, noteLines(text, cutOf(currentTurn()) || currentTurn().at));

function rewrittenPiece({ route, lines }, role) {
  const text = joined(lines).trim(),
    turn = currentTurn();
  if (route !== "window") return noteBlock(text, route === "notes" ? "memory" : "recalled");
  if (!text || role === "system") return text && longText(text);
  const shortened = turn.parts.flatMap(([kind, , runs]) => (kind === "blanked" || kind === "previewed" ? runs : []));
  const isHandle = (position) => among(shortened, position);
  return longText(text, (part) => linked(part, isHandle));
}

// The originals in a rewritten message. Where a cut has put two user turns side by side, they are sent as one.
function originalsIn(text, turn) {
  if (lastSaid(text, turn.at)) return [lastSaid(text, turn.at)];
  const unplaced = positionsOf(turn, ["request", "kept", "repaired"]).filter((each) => !among(turn.sent, each));
  return unplaced.filter((position) => `\n${text}\n`.includes(`\n${originalText(position).trim()}\n`));
}

function sentMessage(id) {
  if (id <= data.originals.length) {
    const [role, name, text] = data.originals[id - 1];
    return h(`article.message.${role}`, h("header", speaker(role, name), sourceLink(id)), longText(text));
  }
  const n = id - data.originals.length - 1,
    [role, name] = data.rewritten[n];
  const own = rewrittenPieces[n].filter((piece) => piece.route === "window").map(({ lines }) => joined(lines).trim());
  const positions = role === "system" ? [] : own.filter(Boolean).flatMap((text) => originalsIn(text, currentTurn()));
  const speakers = positions.map((position) => [speaker(...data.originals[position - 1]), sourceLink(position)]);
  return h(
    `article.message.${role}`,
    h("header", speakers.length ? speakers : speaker(role, name), role !== "system" && badge("rewritten")),
    rewrittenPieces[n].map((piece) => rewrittenPiece(piece, role)),
  );
}

function shares(turn) {
  const parts = turn.parts.filter(([, tokens]) => tokens);
  const bar = parts.map(([kind, tokens]) => {
    const share = h(`i.${kind}`);
    share.style.width = `${(100 * tokens) / data.budget}%`;
    return share;
  });
  const keys = parts.map(([kind, tokens]) => h("span.key", h(`i.${kind}`), `${say(kind)} ${number(tokens)}`));
  return h("div.shares", h("div.bar", bar), h("div.legend", keys));
}

function contextPanel() {
  const turn = currentTurn(),
    sent = spread(turn.sent);
  const block = joined(blockAt(data.stored_blocks, turn));
  return [
    shares(turn),
    block && h("details.stored", h("summary", say("stored_block")), noteBlock(block, "memory")),
    paged(sent.length, (n) => sentMessage(sent[n])),
  ];
}

function fates(turn, position) {
  if (position > turn.at) return ["later"];
  const found = turn.parts.filter(([, , runs]) => among(runs, position)).map(([kind]) => kind);
  return among(turn.recalled, position) ? [...found, "recalled"] : found;
}

function original(position, link) {
  const [role, name, text, time, author] = data.originals[position - 1];
  const kinds = role === "event" ? [] : fates(currentTurn(), position);
  const badges = kinds.map((kind) => badge(kind));
  return h(
    `article.message.${role}${kinds.includes("later") ? ".later" : ""}`,
    h(
      "header",
      speaker(role, name),
      author && badge(`author_${author}`),
      link,
      h("span.quiet", time),
      h("span.end", badges),
    ),
    longText(text),
  );
}

function listedOriginal(position) {
  const toTurn = () => go({ turn: turnOf(position), source: [position, position] });
  const link = button(`#${position}`, toTurn, { class: "link", id: `original-${position}`, title: say("show_turn") });
  const node = fill(original(position, link), { "data-position": position }, []);
  node.classList.toggle("chosen", Boolean(state.source && among([state.source], position)));
  return node;
}

// The originals open at the chosen source, or else where the turn's window begins.
function drawOriginals() {
  const turn = currentTurn(),
    pane = document.getElementById("originals");
  const top = state.source?.[0] ?? Math.max((cutOf(turn) || turn.at) - 1, 1);
  pane.replaceChildren(paged(data.originals.length, (n) => listedOriginal(n + 1), top - 6));
  const list = pane.querySelector(".list");
  list.scrollTop = list.querySelector(`[data-position="${top}"]`).offsetTop - 8;
}
