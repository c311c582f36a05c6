// Building the page. Strings only ever become text nodes, so nothing in a conversation can become markup.

const data = JSON.parse(document.getElementById("data").textContent);
const state = { language: data.language, turn: data.turns.length - 1, tab: "context", source: null };
const PAGE = 50; // items of a list at a time

const number = (value) => value.toLocaleString("en");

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
const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);

function longText(text, limit = 1500) {
  if (text.length <= limit) return h("div.text", { dir: "auto" }, text);
  const node = h("div.text", { dir: "auto" }, text.slice(0, limit).replace(/[\ud800-\udbff]$/, ""), "… ");
  node.append(button(say("show_all", { n: text.length }), () => node.replaceChildren(text), { class: "link" }));
  return node;
}

// A list that holds one page of its items at a time. `draw` is given an item's index.
function paged(count, draw, first = 0) {
  if (!count) return h("p.empty", say("none"));
  const list = h("div.list"),
    pager = h("nav.pager"),
    last = Math.max(count - PAGE, 0);
  function show(wanted) {
    const start = Math.min(Math.max(wanted, 0), last),
      end = Math.min(start + PAGE, count);
    const step = (text, key, to, disabled) => button(text, () => show(to), { "aria-label": say(key), disabled });
    list.replaceChildren(...Array.from({ length: end - start }, (_, offset) => draw(start + offset)));
    list.scrollTop = 0;
    pager.replaceChildren(
      step("«", "first_page", 0, start === 0),
      step("‹", "previous_page", start - PAGE, start === 0),
      h("span", say("range", { start: start + 1, end, count })),
      step("›", "next_page", end, end === count),
      step("»", "last_page", last, end === count),
    );
  }
  show(first);
  return h("div.paged", list, count > PAGE && pager);
}

// How many of the items, which are in order, come at or before a position in the log.
function countThrough(items, position) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].at <= position) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The first turn that saw a position.
const turnOf = (position) => Math.min(countThrough(data.turns, position - 1), data.turns.length - 1);
