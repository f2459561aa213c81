// The boxes and wires of a drawing. A box is as tall as its text needs, so it is measured before it is placed.
const LONGEST_TITLE = 110;
const MANY_WIRES = 40;
const MARGIN = 16;
const DASHED = new Set(["filter", "rows", "mentions", "table"]);
const SVG = "http://www.w3.org/2000/svg";
const canvas = byId("canvas");

function startDrawing() {
  const drawing = Object.assign(element("div", "", document.createElementNS(SVG, "svg")), { id: "drawing" });
  canvas.replaceChildren(drawing);
  return drawing;
}

function addBox(drawing, index, columns, width, mostRows, selected) {
  const item = items[index];
  const state = stateOf(whole(index));
  const mark = (column) => (selected?.[0] === index && selected[1] === column ? "selected" : "");
  const move = item.finding?.figures?.[0].move;
  const percent = move?.toLocaleString("en", { style: "percent", signDisplay: "always", maximumSignificantDigits: 2 });
  const standing = move ? `${isContainer(item) ? "up to " : ""}${percent}` : STATES[state];
  // The names that dbt gives to tests can run to hundreds of characters, and differ at either end.
  const half = LONGEST_TITLE / 2;
  const title = item.title.length > LONGEST_TITLE ? `${item.title.slice(0, half)}…${item.title.slice(-half)}` : item.title;
  const kind = element("span", "kind", element("span", "", kindOf(item)), element("span", "", state === "same" ? "same" : standing));
  const head = linkTo(whole(index), "head", kind, element("span", "name", wrappable(title)), move && bar(move));
  const row = (column) => linkTo([index, column], `row ${own(item.marks, column) ? stateOf([index, column]) : ""} ${mark(column)}`, wrappable(column));
  const listed = columns.length > mostRows + 1 ? columns.slice(0, mostRows) : columns;
  const rows = new Map(listed.map((column) => [column, row(column)]));
  const rest = listed !== columns && linkTo(whole(index), "row faint", `and ${number(columns.length - mostRows)} more`);
  const made = drawing.appendChild(element("div", `box ${state} ${mark(EVERY)}`, head, [...rows.values()], rest));
  made.style.width = `${width}px`;
  const box = { made, head, rows, rest, width, wires: [] };
  const light = (isLit) => () => box.wires.forEach((wire) => wire.classList.toggle("lit", isLit));
  Object.assign(made, { onpointerenter: light(true), onpointerleave: light(false) });
  return box;
}

// All at once, since each measurement that follows a change makes the browser lay out the page again.
function measure(boxes) {
  const middle = (line) => line.offsetTop + line.offsetHeight / 2;
  for (const box of boxes.values()) {
    box.height = box.made.offsetHeight;
    box.ports = new Map([...box.rows].map(([column, row]) => [column, middle(row)]));
    box.headPort = middle(box.head);
    box.restPort = box.rest ? middle(box.rest) : box.headPort;
  }
}

function place(box, left, top) {
  Object.assign(box, { left, top });
  Object.assign(box.made.style, { left: `${left}px`, top: `${top}px` });
}

function port(box, point, isSource) {
  const offset = isColumn(point) ? (box.ports.get(point[1]) ?? box.restPort) : box.headPort;
  return { x: box.left + (isSource ? box.width : 0), y: box.top + offset };
}

// The milder of its two ends: a card that only changes is not why its dashboard breaks.
function wireState(source, target) {
  const states = [source, target].map((end) => stateOf(whole(end))).filter((state) => state !== "edited");
  return states.includes("") ? "" : (STATE_ORDER.findLast((state) => states.includes(state)) ?? "");
}

// `gaps` gives the stretches that a long wire runs straight along, to pass between boxes.
function addWires(drawing, boxes, links, gaps) {
  const pair = (link) => `${link.source[0]} ${link.target[0]}`;
  const joinedByColumn = new Set(links.filter((link) => link.label !== "rows").map(pair));
  const telling = links.filter((link) => link.label !== "rows" || !joinedByColumn.has(pair(link)));
  const byShape = Map.groupBy(telling, (link) => {
    let { x, y } = port(boxes.get(link.source[0]), link.source, true);
    let shape = `M${x},${y}`;
    for (const stop of [...gaps(link), { ...port(boxes.get(link.target[0]), link.target, false), length: 0 }]) {
      const middle = (x + stop.x) / 2;
      shape += `C${middle},${y} ${middle},${stop.y} ${stop.x},${stop.y}h${stop.length}`;
      [x, y] = [stop.x + stop.length, stop.y];
    }
    return shape;
  });
  drawing.classList.toggle("busy", byShape.size > MANY_WIRES);
  for (const [shape, same] of byShape) {
    const [source, target] = [same[0].source[0], same[0].target[0]];
    const wire = drawing.firstChild.appendChild(document.createElementNS(SVG, "path"));
    const dashed = same.every((link) => DASHED.has(link.label)) ? "dashed" : "";
    wire.setAttribute("d", shape);
    wire.setAttribute("class", `${wireState(source, target)} ${dashed}`);
    wire.appendChild(document.createElementNS(SVG, "title")).textContent = [...new Set(same.map((link) => link.label))].join(", ");
    for (const end of [source, target]) boxes.get(end).wires.push(wire);
  }
}

function zoom(factor) {
  const { style } = byId("drawing");
  style.zoom = Math.min(2, Math.max(0.15, (style.zoom || 1) * factor));
}

canvas.onpointermove = (event) => {
  if (event.buttons && event.pointerType === "mouse") canvas.scrollBy(-event.movementX, -event.movementY);
};
