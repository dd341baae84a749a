// Users' ids reach the page through .text() and .attr() only, so that markup in them stays text.
const report = JSON.parse(document.getElementById("data").textContent);

const percent = d3.format(".0%");
const whole = d3.format(",.0f");

function amount(value) {
  const size = Math.abs(value);
  return size >= 100 ? whole(value) : value.toFixed(size >= 10 ? 1 : size >= 0.01 || size === 0 ? 2 : 3);
}

function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, row) => Object.fromEntries(names.map((name) => [name, columns[name][row]])));
}

function appendEach(parent, tag, items) {
  return parent.selectAll(() => []).data(items).enter().append(tag);
}

function drawAtEachWidth(element, draw) {
  let drawnAt;
  new ResizeObserver(() => {
    if (element.clientWidth === drawnAt) return;
    drawnAt = element.clientWidth;
    requestAnimationFrame(draw);
  }).observe(element);
}
