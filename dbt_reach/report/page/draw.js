// Draws a neighbourhood: dagre places the boxes, and each link runs from a column's row to a column's row.
const WIDTH = 176;
const HEAD = 44;
const ROW = 22;
const MAX_ROWS = 12;
const MAX_WIRES = 120;
const SMALLEST_FIT = 0.62;
const DASHED = new Set(["filter", "rows", "mentions", "table"]);
const SVG = "http://www.w3.org/2000/svg";
const canvas = document.getElementById("canvas");

// Children that are strings become text nodes, so no name or title is ever read as markup.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function button(className, title, onclick, ...children) {
  return Object.assign(element("button", className, ...children), { title, onclick });
}

const kindOf = (item) => item.kind.replaceAll("_", " ");

function draw(view, roots, selected) {
  // Too many wires say nothing. Boxes are then joined whole, and only the first keeps its columns.
  const crowded = view.links.length > MAX_WIRES;
  const whole = (link) => ({ ...link, source: [link.source[0], EVERY], target: [link.target[0], EVERY] });
  const rows = new Map([...view.shown].map((index) => [index, new Set()]));
  for (const point of [...roots, ...view.links.flatMap((link) => [link.source, link.target])]) {
    if (isColumn(point) && (!crowded || point[0] === roots[0][0])) rows.get(point[0])?.add(point[1]);
  }
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 14, edgesep: 6, ranksep: 44, marginx: 20, marginy: 20 });
  for (const [index, names] of rows) {
    const columns = [...names].slice(0, MAX_ROWS);
    const hidden = names.size - columns.length;
    graph.setNode(index, { columns, hidden, width: WIDTH, height: HEAD + ROW * (columns.length + Math.sign(hidden)) });
  }
  for (const link of view.links) graph.setEdge(link.source[0], link.target[0], {});
  dagre.layout(graph);

  const { width, height } = graph.graph();
  const boxes = new Map([...rows.keys()].map((index) => [index, box(index, graph.node(index), selected)]));
  const svg = wires(crowded ? view.links.map(whole) : view.links, graph);
  const drawing = Object.assign(element("div", "", svg, ...boxes.values()), { id: "drawing" });
  const fit = Math.min(1.1, canvas.offsetWidth / (width + 2), canvas.offsetHeight / (height + 2));
  Object.assign(drawing.style, { width: `${width}px`, height: `${height}px`, zoom: Math.max(fit, SMALLEST_FIT) });
  canvas.replaceChildren(drawing);
  boxes.get(roots[0][0]).scrollIntoView({ block: "center", inline: "center", container: "nearest" });
}

function box(index, place, selected) {
  const item = items[index];
  const isSelected = (column) => (selected?.[0] === index && selected[1] === column ? "selected" : "");
  const kind = element("span", "kind", element("span", "", kindOf(item)), tone(item));
  const made = element(
    "div",
    `box ${tone(item)} ${isSelected(EVERY)}`,
    button("head", item.title, () => select([index, EVERY]), kind, element("span", "name", item.title)),
    ...place.columns.map((column) =>
      button(`row ${markOf(item, column)} ${isSelected(column)}`, column, () => select([index, column]), element("span", "name", column)),
    ),
    place.hidden > 0 && button("row faint", "", () => select([index, EVERY]), `+ ${place.hidden} more`),
  );
  Object.assign(made.style, { left: `${place.x - WIDTH / 2}px`, top: `${place.y - place.height / 2}px`, width: `${WIDTH}px` });
  return made;
}

const markOf = (item, column) => (item.marks && Object.hasOwn(item.marks, column) ? item.marks[column] : "");

function port(graph, point, side) {
  const place = graph.node(point[0]);
  const row = place.columns.indexOf(point[1]);
  const offset = isColumn(point) ? HEAD + ROW * ((row < 0 ? place.columns.length : row) + 0.5) : HEAD / 2;
  return { x: place.x + (side * WIDTH) / 2, y: place.y - place.height / 2 + offset };
}

function wires(drawn, graph) {
  const svg = document.createElementNS(SVG, "svg");
  const pair = (link) => `${link.source[0]} ${link.target[0]}`;
  const joinedByColumn = new Set(drawn.filter((link) => link.label !== "rows").map(pair));
  const byShape = Map.groupBy(drawn.filter((link) => link.label !== "rows" || !joinedByColumn.has(pair(link))), (link) => {
    const [from, to] = [port(graph, link.source, 1), port(graph, link.target, -1)];
    // dagre leaves a lane free in each rank that a long edge crosses, at every second point of its route.
    const lanes = graph.edge(link.source[0], link.target[0]).points.slice(1, -1).filter((_, i) => i % 2);
    let [x, y, shape] = [from.x, from.y, `M${from.x},${from.y}`];
    for (const stop of [...lanes.map((lane) => ({ x: lane.x - WIDTH / 2, y: lane.y, length: WIDTH })), { ...to, length: 0 }]) {
      const middle = (x + stop.x) / 2;
      shape += `C${middle},${y} ${middle},${stop.y} ${stop.x},${stop.y}h${stop.length}`;
      [x, y] = [stop.x + stop.length, stop.y];
    }
    return shape;
  });
  for (const [shape, same] of byShape) {
    const path = svg.appendChild(document.createElementNS(SVG, "path"));
    const dashed = same.every((link) => DASHED.has(link.label)) ? "dashed" : "";
    const [source, target] = [items[same[0].source[0]], items[same[0].target[0]]];
    path.setAttribute("d", shape);
    path.setAttribute("class", `${tone(source) && tone(target)} ${dashed}`);
    path.appendChild(document.createElementNS(SVG, "title")).textContent = [...new Set(same.map((link) => link.label))].join(", ");
  }
  return svg;
}

function zoom(factor) {
  const { style } = document.getElementById("drawing") ?? {};
  if (style) style.zoom = Math.min(2, Math.max(0.15, style.zoom * factor));
}

canvas.onpointermove = (event) => {
  if (event.buttons && event.pointerType === "mouse") canvas.scrollBy(-event.movementX, -event.movementY);
};
