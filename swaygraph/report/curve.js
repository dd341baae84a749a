// The targeting curves: what the top users of each ranking bring. The first ranking is ours.
const CURVE = { height: 270, top: 8, right: 10, bottom: 40, left: 44 };
const rival = d3.scale.ordinal().domain(["friend count"])
  .range(getComputedStyle(document.body).getPropertyValue("--rivals").split(","));

function drawCurve(element, lines) {
  const box = d3.select(element).html("");
  const width = element.clientWidth;
  const points = lines.flatMap((line) => line.points);
  const x = d3.scale.linear().domain([0, d3.max(points, ([size]) => size)]).range([CURVE.left, width - CURVE.right]);
  const y = d3.scale.linear().domain(d3.extent([0, ...points.map(([, value]) => value)])).nice(5)
    .range([CURVE.height - CURVE.bottom, CURVE.top]);
  const colour = (line) => (line === lines[0] ? "var(--accent)" : rival(line.ranking));

  const svg = box.append("svg").attr({ width, height: CURVE.height, role: "img", "aria-label": "Targeting curve" });
  drawAxes(svg, x, y);
  const onPage = { x: ([size]) => x(size), y: ([, value]) => y(value) };
  svg.append("path").style({ fill: "var(--accent)", opacity: 0.07 })
    .attr("d", d3.svg.area().x(onPage.x).y0(y(0)).y1(onPage.y)(lines[0].points));
  appendEach(svg, "path", [...lines].reverse()).attr("class", "line")
    .attr("d", (line) => d3.svg.line().x(onPage.x).y(onPage.y)(line.points))
    .style({ stroke: colour, "stroke-width": (line) => (line === lines[0] ? 3 : 1.5) });

  const guide = svg.append("line").attr({ class: "guide", y1: y.range()[0], y2: y.range()[1] });
  const dots = appendEach(svg, "circle", [...lines].reverse()).attr("r", 3.5).style("fill", colour);
  const heading = box.append("h4");
  const legend = appendEach(box.append("ul"), "li", lines);
  legend.append("i").style("background", colour);
  legend.append("span").text((line) => line.ranking);
  const values = legend.append("b");

  function readAt(position) {
    const last = lines[0].points.length - 1;
    const at = Math.max(1, Math.min(last, d3.bisector(([size]) => size).left(lines[0].points, position)));
    const [size] = lines[0].points[at];
    guide.attr({ x1: x(size), x2: x(size) });
    dots.attr({ cx: x(size), cy: (line) => y(line.points[at][1]) });
    heading.text(`The top ${whole(size)}, ranked by`);
    values.text((line) => amount(line.points[at][1]));
  }
  svg.on("pointermove", () => readAt(x.invert(d3.mouse(svg.node())[0])));
  readAt(Infinity);
}

function drawAxes(svg, x, y) {
  const [left, right] = x.range();
  svg.append("g").attr("transform", `translate(${left},0)`)
    .call(d3.svg.axis().scale(y).orient("left").ticks(5).tickSize(left - right).tickPadding(8));
  svg.append("g").attr("transform", `translate(0,${y.range()[0]})`)
    .call(d3.svg.axis().scale(x).tickValues(x.ticks(5).filter(Number.isInteger)).tickFormat(whole).tickSize(0).tickPadding(8));
  svg.append("text").attr({ class: "caption", x: right, y: CURVE.height - 2, "text-anchor": "end" }).text("Users targeted");
}

for (const element of document.querySelectorAll(".curve")) {
  drawAtEachWidth(element, () => drawCurve(element, report.curves[element.dataset.basis]));
}
