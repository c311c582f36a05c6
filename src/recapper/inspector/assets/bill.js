// What all the turns cost, against sending the whole history at each one.

const percent = (share) => `${number(Math.round(100 * share))}%`;
const total = (key) => data.turns.reduce((sum, turn) => sum + turn[key], 0);

function billDetails() {
  const row = (label, value) => h("tr", h("th", { scope: "row" }, label), h("td", value));
  const costs = Object.entries(data.bill).filter(([name]) => name.startsWith("cost"));
  const { calls, input_tokens: input, output_tokens: output, cost } = data.summariser;
  const price = cost ? ` $${cost.toFixed(4)}` : "";
  return h(
    "div.sheet",
    { id: "bill", popover: "auto" },
    h("h2", say("bill_title")),
    h(
      "table",
      row(say("bill_sent"), number(total("tokens"))),
      row(say("bill_whole"), number(total("whole"))),
      row(say("bill_uncached"), percent(total("tokens") / total("whole"))),
      costs.map(([name, share]) => row(say(`bill_${name}`), percent(share))),
    ),
    h("p.quiet", calls ? say("bill_summariser", { calls, input, output }) + price : say("bill_no_summariser")),
  );
}
