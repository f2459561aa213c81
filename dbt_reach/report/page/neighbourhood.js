// Draws what leads to a point and from it. dagre places the boxes, and each link runs from a column to a column.
const BOX_WIDTH = 184;
const MAX_ROWS = 10;
const MAX_WIRES = 120;
const SMALLEST_FIT = 0.9;

function drawNeighbourhood(root) {
  // What the change reaches is drawn with the change's own paths, and anything else with all of its lineage.
  const isReached = !["", "unchecked"].includes(stateOf(root));
  const path = isReached ? neighbourhood(travelled, root) : null;
  const view = path?.links.length ? path : neighbourhood(lineage, root);
  // Too many wires say nothing. Boxes are then joined whole.
  const isCrowded = view.links.length > MAX_WIRES;
  const coarse = (point) => (point[0] === root[0] && isColumn(root) ? point : whole(point[0]));
  const joinedWhole = (link) => ({ ...link, source: coarse(link.source), target: coarse(link.target) });
  const links = isCrowded ? view.links.map(joinedWhole) : view.links;

  const columns = new Map([...view.shown].map((index) => [index, new Set()]));
  for (const point of [root, ...links.flatMap((link) => [link.source, link.target])].filter(isColumn)) {
    columns.get(point[0]).add(point[1]);
  }
  const drawing = startDrawing();
  const boxes = new Map([...columns].map(([index, names]) => [index, addBox(drawing, index, [...names], BOX_WIDTH, MAX_ROWS, root)]));
  measure(boxes);

  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 14, edgesep: 6, ranksep: 40, marginx: MARGIN, marginy: MARGIN });
  for (const [index, { width, height }] of boxes) graph.setNode(index, { width, height });
  for (const link of links) graph.setEdge(link.source[0], link.target[0], {});
  dagre.layout(graph);
  for (const [index, box] of boxes) place(box, graph.node(index).x - box.width / 2, graph.node(index).y - box.height / 2);
  // dagre leaves room in each rank that a long edge crosses, at every second point of its route.
  const gaps = (link) => {
    const crossings = graph.edge(link.source[0], link.target[0]).points.slice(1, -1).filter((_, at) => at % 2);
    return crossings.map(({ x, y }) => ({ x: x - BOX_WIDTH / 2, y, length: BOX_WIDTH }));
  };
  addWires(drawing, boxes, links, gaps);

  const { width, height } = graph.graph();
  const fit = Math.max(SMALLEST_FIT, Math.min(1, canvas.clientWidth / (width + 2)));
  Object.assign(drawing.style, { width: `${width}px`, height: `${height}px`, zoom: fit });
  const centre = boxes.get(root[0]);
  canvas.scrollTo((centre.left + centre.width / 2) * fit - canvas.clientWidth / 2, (centre.top + centre.height / 2) * fit - canvas.clientHeight / 2);

  const what = view === path ? "The change's paths" : "The lineage";
  const share = view.total > view.shown.size ? `: showing ${view.shown.size} of ${number(view.total)}` : "";
  return `${what} through ${titleOf(root)}${share}`;
}
