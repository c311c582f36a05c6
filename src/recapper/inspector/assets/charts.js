// Tokens, mood and the routes of a searched word, over the same axis of turns.

const LEFT = 70,
  RIGHT = 12,
  TOP = 12,
  LANE = 13, // the height of one route
  SHORT_WINDOW = 780;

function chart(id, width, height, bottom, highest) {
  const lastTurn = Math.max(data.turns.length - 1, 1),
    floor = height - bottom;
  const x = (turn) => +(LEFT + ((width - LEFT - RIGHT) * turn) / lastTurn).toFixed(1);
  const y = (value) => +(floor - ((floor - TOP) * value) / highest).toFixed(1);
  const turnAt = (event) =>
    Math.round(((event.clientX - node.getBoundingClientRect().left - LEFT) * lastTurn) / (width - LEFT - RIGHT));
  const node = svg("svg", {
    id,
    width,
    height,
    role: "img",
    "aria-label": say(id),
    onclick: (event) => goToTurn(turnAt(event)),
  });
  const path = (kind, d) => svg("path", { class: kind, d });
  const line = (points) => points.map(([turn, value], n) => `${n ? "L" : "M"}${x(turn)} ${y(value)}`).join("");
  return {
    x,
    y,
    floor,
    path,
    line,
    area: (points) => line([[points[0][0], 0], ...points, [points.at(-1)[0], 0]]),
    level: (kind, value, text) => [
      path(kind, `M${LEFT} ${y(value)}H${width - RIGHT}`),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, text),
    ],
    // Marks that would fall on one another are drawn once.
    apart: (items, turnOfItem, gap) => [
      ...new Map(items.map((item) => [Math.round(x(turnOfItem(item)) / gap), item])).values(),
    ],
    draw(...layers) {
      const cursor = path("cursor", `M0 0V${floor}`);
      cursor.follow = () => cursor.setAttribute("transform", `translate(${x(state.turn)})`);
      return fill(node, {}, [layers, cursor]);
    },
  };
}

function tokenChart(width, height) {
  const { x, y, floor, path, line, area, level, apart, draw } = chart(
    "token_chart",
    width,
    height,
    24,
    data.budget * 1.1,
  );
  const sent = data.turns.map((turn, n) => [n, turn.tokens]);
  const beyond = data.turns.findIndex((turn) => y(turn.whole) < 0);
  const whole = data.turns.slice(0, beyond < 0 ? undefined : beyond + 1).map((turn, n) => [n, turn.whole]);
  const marks = (kind, turns, shape) =>
    path(
      kind,
      apart(turns, (n) => n, 4)
        .map((n) => `M${x(n)} ${shape}`)
        .join(""),
    );
  const ticks = new Set([0, 0.25, 0.5, 0.75, 1].map((share) => Math.round(share * (data.turns.length - 1))));
  const anchor = (n) => (n === 0 ? "start" : n === data.turns.length - 1 ? "end" : "middle");
  return draw(
    level("grid", 0, "0"),
    level("grid", data.budget / 2, number(Math.round(data.budget / 2))),
    path("tokens-area", area(sent)),
    path("whole", line(whole)),
    path("tokens", line(sent)),
    level("budget", data.budget, number(data.budget)),
    marks("compaction", compactions, `${floor - 9}v9`),
    marks(
      "stored-compaction",
      data.stored_blocks.map((block) => turnOf(block.at)),
      `${floor + 2}v6`,
    ),
    [...ticks].map((n) => svg("text", { x: x(n), y: floor + 20, "text-anchor": anchor(n) }, number(n + 1))),
  );
}

function moodChart(width, height) {
  const { x, path, line, area, level, apart, draw } = chart("mood_chart", width, height, 6, 1);
  const moods = data.signals
    .filter((signal) => !signal.urgent)
    .map((signal) => [turnOf(signal.position), signal.severity]);
  const urgent = data.signals.filter((signal) => signal.urgent).sort((a, b) => b.resolved - a.resolved);
  const flag = (signal) => {
    const onclick = (event) => {
      event.stopPropagation();
      go({ turn: turnOf(signal.position), source: [signal.position, signal.position] });
    };
    const shape = path(signal.resolved ? "flag resolved" : "flag", `M${x(turnOf(signal.position)) - 6} 2h12l-6 11z`);
    return fill(shape, { onclick }, [svg("title", {}, `${say(signal.kind)}: ${signal.quote}`)]);
  };
  return draw(
    level("grid", 0, say("calm")),
    level("grid", 1, say("upset")),
    moods.length && [path("mood-area", area(moods)), path("mood", line(moods))],
    apart(urgent, (signal) => turnOf(signal.position), 6).map(flag),
  );
}

function routeChart(width) {
  const lanes = [...ROUTES, "missing"],
    { routes } = searchResults();
  const { x, path, draw } = chart("route_chart", width, LANE * lanes.length + 2, 0, 1);
  const lane = (route, n) => {
    const middle = LANE * (n + 0.5),
      turns = routes.flatMap((found, turn) => (found.has(route) ? [turn] : []));
    const left = (turn) => Math.max(x(turn - 0.5), x(0)),
      right = (turn) => Math.min(x(turn + 0.5), width - RIGHT);
    const bar = ([first, last]) => `M${left(first)} ${middle}H${Math.max(right(last), left(first) + 1.5)}`;
    return [
      path("grid", `M${LEFT} ${middle}H${width - RIGHT}`),
      path(`route ${route}`, runsOf(turns).map(bar).join("")),
      svg("text", { x: LEFT - 8, y: middle + 4, "text-anchor": "end" }, say(route)),
    ];
  };
  return draw(lanes.map(lane));
}

function drawCharts() {
  const holder = document.getElementById("charts"),
    width = holder.clientWidth,
    short = innerHeight < SHORT_WINDOW;
  // One reading, as of an agent's only request, makes no curve. A search takes the mood's place.
  const showsMood = !searchPattern() && data.signals.length > 1;
  const keys = ["sent", "whole", "budget", "compaction", data.stored && "stored_compaction"];
  if (showsMood) keys.push("mood", "urgent");
  const legend = keys.filter(Boolean).map((key) => h("span.key", h(`i.${key}`), say(key)));
  holder.replaceChildren(
    h("div.caption", h("h2", say("token_chart")), h("span", { id: "size" }), h("div.legend", legend)),
    tokenChart(width, short ? 92 : 150),
  );
  if (searchPattern()) holder.append(routeChart(width));
  if (showsMood) holder.append(moodChart(width, short ? 42 : 64));
}
