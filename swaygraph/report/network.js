// Draws a scene: its `edges`, `faint` edges for context, the `main` users, and perhaps a `focus` in the middle.
const NETWORK = { margin: 44, longestLabel: 14, letterWidth: 6.8, lineHeight: 14 };

function drawNetwork(svg, scene, onSelect) {
  const { clientWidth: width, clientHeight: height } = svg.node();
  svg.selectAll("g").remove();
  const all = [...scene.faint, ...scene.edges];
  const nodes = layOut(scene, all, width, height);
  const upstream = new Set(scene.edges.filter((edge) => edge.target === scene.focus).map((edge) => edge.source));
  const thickness = d3.scale.sqrt().domain([0, d3.max(all, (edge) => Math.abs(edge.weight))]).range([0.5, 2.6]);

  const edges = appendEach(svg.append("g"), "path", all).attr({
    class: (edge) => `edge ${edge.basis}`,
    d: (edge) => arc(nodes.get(edge.source), nodes.get(edge.target), edge.basis === "logins" ? 0.1 : 0.22),
    "marker-end": (edge) => `url(#arrow-${edge.basis})`,
    "stroke-width": (edge) => thickness(Math.abs(edge.weight)),
    "stroke-opacity": 0.7,
  }).classed("far", (edge) => scene.faint.has(edge));
  const circles = appendEach(svg.append("g"), "circle", [...nodes.values()])
    .attr({ cx: (node) => node.x, cy: (node) => node.y, r: (node) => node.radius })
    .classed({ main: (node) => scene.main.has(node.user), upstream: (node) => upstream.has(node.user) });
  circles.append("title").text((node) => node.user.id);
  const labels = appendEach(svg.append("g"), "text", withRoomForLabels([...scene.main].map((user) => nodes.get(user))))
    .attr({ x: (node) => node.x, y: (node) => node.y - node.radius - 5 })
    .text((node) => shortened(node.user.id));

  function highlight(user) {
    const touches = (edge) => edge.source === user || edge.target === user;
    const near = new Set([user, ...all.filter(touches).flatMap((edge) => [edge.source, edge.target])]);
    edges.classed("dimmed", (edge) => user && !touches(edge));
    for (const marks of [circles, labels]) marks.classed("dimmed", (node) => user && !near.has(node.user));
  }
  circles.on({
    mouseenter: (node) => highlight(node.user),
    mouseleave: () => highlight(null),
    click: (node) => onSelect(node.user),
  });
}

// Users start on a spiral and not at random, so that a scene always looks the same.
function layOut(scene, edges, width, height) {
  const users = new Set([...scene.main, ...edges.flatMap((edge) => [edge.source, edge.target])]);
  const nodes = new Map([...users].map((user, order) => {
    const [distance, angle] = [24 * Math.sqrt(order), 2.4 * order];
    const radius = user === scene.focus ? 15 : 3.5 + (scene.main.has(user) ? 2 + 6 * user.size : 2 * user.size);
    return [user, { user, radius, x: distance * Math.cos(angle), y: distance * Math.sin(angle), fixed: user === scene.focus }];
  }));
  const links = edges.map((edge) => ({ edge, source: nodes.get(edge.source), target: nodes.get(edge.target) }));
  const force = d3.layout.force().size([0, 0]).nodes([...nodes.values()]).links(links)
    .gravity(scene.focus ? 0.04 : 0.22)
    .charge((node) => (scene.main.has(node.user) ? -640 : -150))
    .linkDistance((link) => (link.source.fixed || link.target.fixed ? 150 : 40))
    .linkStrength(({ edge }) => (scene.focus || !scene.faint.has(edge) ? 1 : 0.04))
    .start();
  for (let tick = 0; tick < 300; tick++) force.tick();
  force.stop();
  fit([...nodes.values()], "x", width);
  fit([...nodes.values()], "y", height);
  return nodes;
}

function fit(nodes, axis, length) {
  const [low, high] = d3.extent(nodes, (node) => node[axis]);
  const stretch = Math.min(1.6, (length - 2 * NETWORK.margin) / (high - low));
  for (const node of nodes) node[axis] = length / 2 + (node[axis] - (low + high) / 2) * stretch;
}

// The bend keeps apart the two directions of a pair, and the two bases.
function arc(from, to, bend) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const control = { x: from.x + dx / 2 - dy * bend, y: from.y + dy / 2 + dx * bend };
  const gap = (to.radius + 5) / (Math.hypot(to.x - control.x, to.y - control.y) || 1);
  return `M${from.x},${from.y}Q${control.x},${control.y} ${to.x + (control.x - to.x) * gap},${to.y + (control.y - to.y) * gap}`;
}

function withRoomForLabels(nodes) {
  const halfWidth = (node) => (shortened(node.user.id).length * NETWORK.letterWidth) / 2;
  const overlap = (one, other) => Math.abs(one.x - other.x) < halfWidth(one) + halfWidth(other)
    && Math.abs(one.y - one.radius - other.y + other.radius) < NETWORK.lineHeight;
  const placed = [];
  for (const node of nodes) if (!placed.some((other) => overlap(node, other))) placed.push(node);
  return placed;
}

function shortened(id) {
  const letters = [...id];
  return letters.length > NETWORK.longestLabel ? `${letters.slice(0, NETWORK.longestLabel - 1).join("")}…` : id;
}
