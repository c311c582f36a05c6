// What the model saw at the chosen turn, and the originals.

const NOTES = /(<memory(?:-notes)?>\n[^]*?\n<\/memory(?:-notes)?>)/;
const joined = (lines) => lines.map((line) => data.lines[line]).join("\n");
const among = (runs, position) => runs.some(([first, last]) => first <= position && position <= last);
const spread = (runs) => runs.flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, n) => first + n));

function sourceLink(first, last = first) {
  const text = last > first ? `#${first}–${last}` : `#${first}`;
  return first > 0 && button(text, () => showSource(first, last), { class: "link source", title: say("show_source") });
}

const speaker = (role, name) => [h("b.role", say(role)), name && h("bdi.quiet", name)];
const noteBlock = (text) =>
  h(text.startsWith("<memory>") ? "div.note.memory" : "div.note.recalled", longText(text, 8000));

function sentMessage(id) {
  if (id <= data.originals.length) {
    const [role, name, text] = data.originals[id - 1];
    return h(`article.message.${role}`, h("header", speaker(role, name), sourceLink(id)), longText(text));
  }
  const [role, name, lines] = data.rewritten[id - data.originals.length - 1];
  const pieces = joined(lines)
    .split(NOTES)
    .map((piece, n) => (n % 2 ? noteBlock(piece) : piece.trim() && longText(piece.trim())));
  return h(
    `article.message.${role}`,
    h("header", speaker(role, name), role !== "system" && badge("rewritten")),
    pieces,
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
  const turn = data.turns[state.turn],
    sent = spread(turn.sent);
  const block = joined(data.blocks[countThrough(data.blocks, turn.at) - 1]?.lines ?? []);
  return [
    shares(turn),
    block && h("details.stored", h("summary", say("stored_block")), noteBlock(block)),
    paged(sent.length, (n) => sentMessage(sent[n])),
  ];
}

function fates(turn, position) {
  if (position > turn.at) return ["later"];
  const found = turn.parts.filter(([, , runs]) => among(runs, position)).map(([kind]) => kind);
  return among(turn.recalled, position) ? [...found, "recalled"] : found;
}

function original(position) {
  const [role, name, text, time] = data.originals[position - 1];
  const kinds = role === "event" ? [] : fates(data.turns[state.turn], position);
  const chosen = state.source && among([state.source], position);
  const toTurn = button(`#${position}`, () => showTurn(turnOf(position)), { class: "link", title: say("show_turn") });
  return h(
    `article.message.${role}${chosen ? ".chosen" : ""}${kinds.includes("later") ? ".later" : ""}`,
    { "data-position": position },
    h(
      "header",
      speaker(role, name),
      toTurn,
      h("span.quiet", time),
      h(
        "span.end",
        kinds.map((kind) => badge(kind)),
      ),
    ),
    longText(text),
  );
}

// The originals open at the chosen source, or else where the turn's window begins.
function drawOriginals() {
  const turn = data.turns[state.turn],
    pane = document.getElementById("originals");
  const cut = turn.parts.find(([kind]) => kind === "summarised" || kind === "dropped")?.[2][0][1];
  const focus = state.source?.[0] ?? Math.max((cut ?? turn.at) - 2, 1);
  pane.replaceChildren(paged(data.originals.length, (n) => original(n + 1), focus - 6));
  const list = pane.querySelector(".list");
  list.scrollTop = list.querySelector(`[data-position="${focus}"]`).offsetTop - 8;
}
