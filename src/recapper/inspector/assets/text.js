// Text with the search marked in it, and the links from recapper's own lines to their originals.

const HANDLE = /(?<![\w&#])#(\d+)(?:[-–]#?(\d+))?(?!\w)/g;
const SHORTEST_QUOTE = 3;
const AROUND = 4; // characters

const joined = (lines) => lines.map((line) => data.lines[line]).join("\n");
const originalText = (position) => data.originals[position - 1][2];

function sourceLink(first, last = first, text = last > first ? `#${first}–${last}` : `#${first}`) {
  const show = () => {
    go({ source: [first, last] });
    document.getElementById("originals").scrollIntoView({ block: "nearest" });
  };
  return isPosition(first) && button(text, show, { class: "link source", title: say("show_source") });
}

const turnLink = (turn, text = say("turn_n", { n: turn + 1 })) => button(text, () => goToTurn(turn), { class: "link" });

function marked(text) {
  const pattern = searchPattern();
  return pattern ? text.split(pattern).map((piece, n) => (n % 2 ? h("mark", piece) : piece)) : [text];
}

// A number with the characters after it, and with those before it. Either pair shows that someone said it.
function surroundings({ input, index, 0: number }) {
  const [before, after] = [input.slice(0, index), input.slice(index + number.length)];
  const pairs = [before.slice(-AROUND) + number, number + after.slice(0, AROUND)];
  return pairs.filter((pair) => pair.length === number.length + AROUND);
}
const numbersSaid = new Set(data.originals.flatMap(([, , text]) => [...text.matchAll(HANDLE)].flatMap(surroundings)));

// Recapper's handles in a text. A number in someone's words, such as "order #12", is none.
function handlesIn(text, isHandle) {
  const found = [...text.matchAll(HANDLE)].filter((match) => !surroundings(match).some((each) => numbersSaid.has(each)));
  const ranges = found.map((match) => ({ match, first: Number(match[1]), last: Number(match[2] ?? match[1]) }));
  return ranges.filter(({ first, last }) => isHandle(first) && first <= last);
}

function linked(text, isHandle = isPosition) {
  const nodes = [];
  let end = 0;
  for (const { match, first, last } of handlesIn(text, isHandle)) {
    nodes.push(marked(text.slice(end, match.index)), sourceLink(first, last, match[0]));
    end = match.index + match[0].length;
  }
  return [nodes, marked(text.slice(end))];
}

// A long text shows its start, or else the part around the first match.
function longText(text, decorate = marked, limit = 1500) {
  if (text.length <= limit) return h("div.text", { dir: "auto" }, decorate(text));
  const match = searchPattern()?.exec(text)?.index ?? 0;
  const start = match > limit - 200 ? match - 200 : 0;
  const part = text.slice(start, start + limit).toWellFormed();
  const node = h("div.text", { dir: "auto", tabindex: -1 }, start && "… ", decorate(part), "… ");
  const expand = () => {
    node.replaceChildren();
    fill(node, {}, decorate(text)).focus({ preventScroll: true });
  };
  return fill(node, {}, [button(say("show_all", { n: text.length }), expand, { class: "link" })]);
}

// The latest original, up to a position, that holds these words. 0 if there is none.
function lastSaid(words, through) {
  const spellings = [words, JSON.stringify(words).slice(1, -1)];
  let position = through;
  while (position && !spellings.some((each) => originalText(position).includes(each))) position--;
  return position;
}

// A line with no handle leads to the original that it quotes, or else to those of the summary that it is from.
function trace(line, through) {
  if (/^<\/?memory|^\[.*\]$|[:：]$/.test(line)) return null;
  const words = line.match(/“(.+)”/)?.[1] ?? line.replace(/^\s*- (?:[^:：]{1,20}(?:: |：))?/, "");
  const pieces = words.split(/: |：|[…⏎]| \| /);
  const quotes = pieces.map((piece) => piece.trim()).filter((piece) => piece.length >= SHORTEST_QUOTE);
  const quote = quotes.sort((a, b) => b.length - a.length)[0];
  if (!quote) return null;
  const fact = data.facts.findLast((each) => each.quote === words && each.start <= through && !each.elsewhere);
  const position = fact?.start ?? lastSaid(quote, through);
  if (position) return sourceLink(position);
  const holds = (summary) => summary.text.includes(quote) || summary.state.includes(quote);
  const summary = data.summaries.findLast((each) => each.position <= through && holds(each));
  if (summary) return sourceLink(summary.start, summary.position);
  const listed = new Set(words.split("; ").map((item) => lastSaid(item, through))); // such as the paths of files
  return [...listed].map((each) => sourceLink(each));
}

// Lines that recapper wrote about the originals up to a position.
function noteLines(text, through) {
  const isHandle = (position) => isPosition(position) && position <= currentTurn().at;
  return text.split("\n").map((line) => {
    const hasHandle = handlesIn(line, isHandle).length > 0;
    return h("div.line", linked(line, isHandle), !hasHandle && h("span.trace", trace(line, through)));
  });
}
