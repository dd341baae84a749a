// Search, filters and the side panel. Users come most influential first, and edges strongest first.
const SHOWN = { pixelsALeader: 32, perLeader: 7, between: 90, neighbours: 24, beyond: 3, strongest: 12, matches: 8 };
const KEYS = {
  site: "● Top influencers, and those they move most. An arrow points at the one who is moved.",
  user: "○ Moves this user.  ● Is moved by this user. Faint arrows are the next step.",
};

const users = rowsOf(report.users).map((user) => ({ ...user, incoming: [], outgoing: [] }));
const edges = rowsOf(report.edges).map((edge) => ({ ...edge, source: users[edge.source], target: users[edge.target] }));
const usersById = new Map(users.map((user) => [user.id, user]));
for (const edge of edges) {
  edge.source.outgoing.push(edge);
  edge.target.incoming.push(edge);
}

const panel = d3.select("#panel");
const confidence = document.getElementById("confidence");
let chosen = null;

function currentFilter() {
  const bases = [...document.querySelectorAll("input[name=basis]:checked")].map((box) => box.value);
  const lowest = Number(confidence.value);
  return (edge) => bases.includes(edge.basis) && edge.confidence >= lowest;
}

function endsOf(some) {
  return some.flatMap((edge) => [edge.source, edge.target]);
}

function overview(passes) {
  const room = document.getElementById("network").clientWidth / SHOWN.pixelsALeader;
  const main = new Set(users.filter((user) => user.outgoing.some(passes)).slice(0, room));
  const strongest = new Set([...main].flatMap((user) => user.outgoing.filter(passes).slice(0, SHOWN.perLeader)));
  const present = new Set(endsOf([...strongest]));
  const between = edges.filter((edge) => passes(edge) && present.has(edge.source) && present.has(edge.target) && !strongest.has(edge));
  return { edges: [...strongest], faint: new Set(between.slice(0, SHOWN.between)), main };
}

function neighbourhood(focus, passes) {
  const [incoming, outgoing] = [focus.incoming, focus.outgoing].map((side) => side.filter(passes).slice(0, SHOWN.neighbours));
  const beyond = outgoing.flatMap(({ target }) =>
    target.outgoing.filter((edge) => passes(edge) && edge.target !== focus).slice(0, SHOWN.beyond));
  const own = [...incoming, ...outgoing];
  return { edges: own, faint: new Set(beyond), main: new Set([focus, ...endsOf(own)]), focus };
}

function select(user) {
  chosen = user;
  redraw();
  panel.node().scrollTop = 0;
}

function redraw() {
  const passes = currentFilter();
  d3.select("output[for=confidence]").text(percent(confidence.value));
  drawNetwork(d3.select("#network"), chosen ? neighbourhood(chosen, passes) : overview(passes), select);
  d3.select(".key").text(edges.length ? KEYS[chosen ? "user" : "site"] : "");
  panel.html("");
  if (chosen) describeUser(chosen, passes);
  else describeSite(edges.filter(passes));
}

function describeSite(passing) {
  panel.append("p").attr("class", "name").text("The whole site");
  panel.append("p").attr("class", "note").text(`Edges that pass the filters: ${whole(passing.length)} of ${whole(edges.length)}.`);
  const strongest = passing.slice(0, SHOWN.strongest);
  listEdges("Strongest edges", strongest, scaleFor(strongest), { end: "source", label: pairOf }).classed("pairs", true);
}

function describeUser(user, passes) {
  panel.append("button").attr("class", "back").text("← All users").on("click", () => select(null));
  panel.append("p").attr("class", "name").text(user.id);
  const facts = [
    ["Friends", user.friends, whole],
    ["Influence degree", user.influenceDegree, amount],
    ["Log-in impact", user.loginImpact, amount],
  ].filter(([, value]) => value !== null);
  const terms = appendEach(panel.append("dl").attr("class", "facts"), "div", facts);
  terms.append("dt").text(([name]) => name);
  terms.append("dd").text(([, value, format]) => format(value));
  const x = scaleFor([...user.incoming, ...user.outgoing]);
  for (const [title, side, total, end] of [
    ["Moved by", user.incoming, user.movedBy, "source"],
    ["Moves", user.outgoing, user.moves, "target"],
  ]) {
    const passing = side.filter(passes);
    const count = whole(passing.length) + (passing.length < total ? ` of ${whole(total)}` : "");
    listEdges(`${title} · ${count}`, passing, x, { end, label: (edge) => edge[end].id });
  }
}

function scaleFor(some) {
  const extent = d3.extent([0, ...some.flatMap((edge) => [edge.low, edge.weight, edge.high])]);
  return d3.scale.linear().domain(extent).range([0, 100]);
}

// Choosing a row leads to the user at its `end`.
function listEdges(title, listed, x, { end, label }) {
  panel.append("h3").text(title);
  if (!listed.length) return panel.append("p").attr("class", "note").text("No edge to show.");
  const list = panel.append("ul");
  appendEach(list.append("li").attr("class", "heads"), "span", ["", "90% interval", "Weight", "Conf."])
    .classed("number", (_, column) => column > 1).text(String);
  const rows = appendEach(list, "li", listed).attr({ class: (edge) => edge.basis, title: explained });
  rows.append("button").attr("class", "user").text(label).on("click", (edge) => select(edge[end]));
  const bars = rows.append("div").attr("class", "bar scale");
  bars.append("i").attr("class", "interval").style({ left: (edge) => `${x(edge.low)}%`, right: (edge) => `${100 - x(edge.high)}%` });
  bars.append("i").attr("class", "point").style("left", (edge) => `${x(edge.weight)}%`);
  rows.append("span").attr("class", "number").text((edge) => amount(edge.weight));
  rows.append("span").attr("class", "number note").text((edge) => (edge.confidence > 0.99 ? ">99%" : percent(edge.confidence)));
  return list;
}

function pairOf(edge) {
  return `${shortened(edge.source.id)} → ${shortened(edge.target.id)}`;
}

function explained(edge) {
  const [meaning, unit] = edge.basis === "logins" ? ["log-ins for each log-in", "days"] : ["chance to pass a cascade on", "attempts"];
  return `${pairOf(edge)}: ${amount(edge.weight)} ${meaning} ` +
    `(${amount(edge.low)} to ${amount(edge.high)}), from ${whole(edge.evidence)} ${unit}`;
}

function matching(text) {
  const part = text.trim().toLowerCase();
  const found = part ? users.filter((user) => user.id.toLowerCase().includes(part)) : [];
  const exact = usersById.get(text) ?? found.find((user) => user.id.toLowerCase() === part);
  return [...new Set(exact ? [exact, ...found] : found)].slice(0, SHOWN.matches);
}

function suggest(search) {
  const list = d3.select("#matches").html("");
  const found = matching(search.value);
  appendEach(list, "li", found).append("button").attr("class", "user").text((user) => user.id)
    .on("mousedown", () => d3.event.preventDefault()) // the list closes if the search box loses focus
    .on("click", choose);
  if (search.value && !found.length) list.append("li").attr("class", "note").text(search.dataset.absent);
}

function choose(user) {
  d3.select("#search").property("value", "");
  d3.select("#matches").html("");
  select(user);
}

d3.select("#search").on({
  input: () => suggest(d3.event.target),
  keydown: () => {
    const [best] = d3.event.key === "Enter" ? matching(d3.event.target.value) : [];
    if (best) choose(best);
  },
});
d3.selectAll(".controls label input").on("input", redraw);
d3.selectAll("td .user").on("click", () => {
  select(users[d3.event.currentTarget.dataset.user]);
  document.getElementById("explorer").scrollIntoView({ behavior: "smooth" });
});
drawAtEachWidth(document.getElementById("network"), redraw);
