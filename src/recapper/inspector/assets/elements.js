// Building the page. Strings only ever become text nodes, so nothing in a conversation can become markup.

const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 50; // items of a list at a time

const number = (value) => value.toLocaleString("en");
const currentTurn = () => data.turns[state.turn];
const isPosition = (value) => Number.isInteger(value) && value >= 1 && value <= data.originals.length;

// A function of one argument that keeps its last result.
function lastResult(compute) {
  let last = null;
  return (argument) =>
    (last && last.argument === argument ? last : (last = { argument, result: compute(argument) })).result;
}

function say(key, values = {}) {
  const text = data.labels[state.language][key] ?? key;
  return text.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? number(values[name]) : values[name],
  );
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// `selector` is a tag with classes, such as "span.badge.good".
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return fill(document.createElement(tag), { class: classes.join(" ") || false, ...attributes }, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const badge = (key, tone = key) => h(`span.badge.${tone}`, say(key));

// A button that cannot be used is marked with `aria-disabled`, since `disabled` would take the focus from it.
function button(text, act, attributes = {}) {
  const onclick = (event) => event.currentTarget.ariaDisabled === "true" || act();
  return h("button", { type: "button", onclick, ...attributes }, text);
}

// A list that holds one page of its items at a time. `draw` is given an item's index.
function paged(count, draw, first = 0) {
  if (!count) return h("p.empty", say("none"));
  const list = h("div.list", { tabindex: 0 }),
    range = h("span"),
    last = Math.max(count - PAGE, 0);
  let start = 0;
  const step = (text, key, to) => button(text, () => show(to()), { "aria-label": say(key) });
  const back = [step("«", "first_page", () => 0), step("‹", "previous_page", () => start - PAGE)];
  const forward = [step("›", "next_page", () => start + PAGE), step("»", "last_page", () => last)];
  function show(wanted) {
    start = Math.min(Math.max(wanted, 0), last);
    const end = Math.min(start + PAGE, count);
    list.replaceChildren(...Array.from({ length: end - start }, (_, offset) => draw(start + offset)));
    list.scrollTop = 0;
    range.textContent = say("range", { start: start + 1, end, count });
    for (const each of back) each.ariaDisabled = start === 0;
    for (const each of forward) each.ariaDisabled = end === count;
  }
  show(first);
  return h("div.paged", list, count > PAGE && h("nav.pager", back, range, forward));
}

// How many of the items, which are in order, come at or before a position in the log.
function countThrough(items, position, positionOf = (item) => item) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (positionOf(items[middle]) <= position) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The first turn that saw a position.
function turnOf(position) {
  const earlier = countThrough(data.turns, position - 1, (turn) => turn.at);
  return Math.min(earlier, data.turns.length - 1);
}
