// The first drawing of a pull request: edits on the left, dashboards on the right, the worst at the top.
// It always fits the width at full size. Lanes that do not fit are left out, and their wires joined up.
const LANE_GAP = 48;
const LANE_TITLE = 30;
const BOX_GAP = 12;
const NARROWEST_LANE = 148;
const WIDEST_LANE = 230;
const BOXES_IN_A_LANE = 12;
const EDITS_IN_A_BOX = 4;
const LANE_TITLES = ["Edited", "Direct readers", "Further down", "Queries", "Dashboards"];
const [EDITED, NEAR, FAR, CARDS, DASHBOARDS] = LANE_TITLES.keys();

function laneOf(index) {
  const item = items[index];
  if (item.edited) return EDITED;
  if (isContainer(item)) return DASHBOARDS;
  if (!item.has_columns) return CARDS;
  return travelled.parents(index).some((parent) => items[parent].edited) ? NEAR : FAR;
}

function chooseLanes(room) {
  const edited = [...new Set(data.roots.map(([index]) => index))];
  const reached = [...items.keys()].filter((index) => items[index].finding && !items[index].edited).sort(worstFirst);
  const lanes = Map.groupBy([...edited, ...reached], laneOf);
  const breaks = (lane) => lanes.get(lane).some((index) => items[index].finding?.fate === "breaks");
  const wanted = [EDITED, DASHBOARDS, CARDS, NEAR, FAR].filter((lane) => lanes.has(lane));
  const kept = [...new Set([wanted[0], ...wanted.filter(breaks), ...wanted])].slice(0, room).sort();
  return { total: edited.length + reached.length, lanes: kept.map((lane) => ({ lane, all: lanes.get(lane) })) };
}

function laneTitle({ lane, all, shown }) {
  const kinds = [...new Set(all.map((index) => `${kindOf(items[index]).replace(/y$/, "ie")}s`))];
  const named = `${kinds.slice(0, 2).join(", ")}${kinds.length > 2 ? "…" : ""}`;
  const title = lane === CARDS || (lane === DASHBOARDS && kinds.length === 1) ? named : LANE_TITLES[lane];
  return shown.length < all.length ? `${title}: ${shown.length} of ${number(all.length)}` : title;
}

// The links into `target` from boxes in earlier lanes, passing through whatever is not drawn there.
function linksFromEarlier(target, isEarlier) {
  const passes = (index) => !isEarlier(index) && Boolean(items[index].finding || items[index].edited);
  const followed = [...walk(travelled, whole(target), UPSTREAM, passes).values()].flat();
  return followed.filter((link) => isEarlier(link.source[0])).map((link) => ({ ...link, target: whole(target) }));
}

// The members of a lane that lead to a box, the worst first.
function feeders(target, members) {
  const links = linksFromEarlier(target, (other) => members.has(other));
  return [...new Set(links.map((link) => link.source[0]))].sort(worstFirst);
}

// From the right, so that each box has one of its feeders drawn, about level with it, before any has a second.
function fillLanes(lanes) {
  const isBroken = (index) => Number(items[index].finding?.fate === "breaks");
  const brokenFirst = (indexes) => [...new Set(indexes)].sort((a, b) => isBroken(b) - isBroken(a));
  let fed = [];
  for (const lane of lanes.toReversed()) {
    const members = new Set(lane.all);
    const feeding = lane.lane === EDITED ? [] : fed.map((target) => feeders(target, members));
    const chosen = new Set(brokenFirst([...feeding.flatMap((each) => each.slice(0, 1)), ...lane.all]).slice(0, BOXES_IN_A_LANE));
    lane.shown = fed = brokenFirst([...feeding.flat(), ...lane.all].filter((index) => chosen.has(index)));
  }
  // Edits keep the report's order, so the models that read them follow that.
  const [edited, near] = lanes;
  if (near?.lane === NEAR) {
    const readersFirst = edited.shown.flatMap((index) => travelled.readers(index)).filter((index) => near.shown.includes(index));
    near.shown = brokenFirst([...readersFirst, ...near.shown]);
  }
}

// Only from the nearest lane that feeds it, which keeps the wires few.
function wiresInto(target, earlierLanes) {
  const laneAt = (link) => earlierLanes.findIndex((lane) => lane.shown.includes(link.source[0]));
  const links = linksFromEarlier(target, (other) => earlierLanes.some((lane) => lane.shown.includes(other)));
  // What breaks is joined to what breaks it, even where something milder stands nearer.
  const isHarmful = (link) => ["breaks", "edited"].includes(stateOf(whole(link.source[0])));
  const telling = stateOf(whole(target)) === "breaks" && links.some(isHarmful) ? links.filter(isHarmful) : links;
  const nearest = Math.max(...new Set(telling.map(laneAt)));
  return links.filter((link) => laneAt(link) >= nearest);
}

// A wire crosses a lane between two of its boxes, so that it never seems to pass through one.
function crossings(link, lanes, boxes) {
  const [from, to] = [link.source, link.target].map(([index]) => lanes.findIndex((lane) => lane.shown.includes(index)));
  const { top, headPort } = boxes.get(link.target[0]);
  const distance = (y) => Math.abs(y - top - headPort);
  return lanes.slice(from + 1, to).map((lane) => {
    const crossed = lane.shown.map((index) => boxes.get(index));
    const gaps = crossed.map((box) => box.top - BOX_GAP / 2);
    const free = Math.max(crossed.at(-1).top + crossed.at(-1).height + BOX_GAP / 2, top + headPort);
    const [y] = [...gaps, free].sort((a, b) => distance(a) - distance(b));
    return { x: crossed[0].left, y, length: crossed[0].width };
  });
}

function drawLanes() {
  const available = canvas.clientWidth - 2 * MARGIN + LANE_GAP;
  const { lanes, total } = chooseLanes(Math.max(2, Math.floor(available / (NARROWEST_LANE + LANE_GAP))));
  const width = Math.floor(Math.min(WIDEST_LANE, available / lanes.length - LANE_GAP));
  const step = Math.min(width + 2.5 * LANE_GAP, (available - LANE_GAP - width) / Math.max(lanes.length - 1, 1));
  fillLanes(lanes);

  const drawing = startDrawing();
  const editedPoints = report.changes.filter((change) => change.is_edit).map((change) => change.point).filter(isColumn);
  const editedColumns = (index) => [...new Set(editedPoints.filter((point) => point[0] === index).map((point) => point[1]))];
  const boxes = new Map(lanes.flatMap((lane) => lane.shown).map((index) => [index, addBox(drawing, index, editedColumns(index), width, EDITS_IN_A_BOX)]));
  measure(boxes);

  const links = [];
  let bottom = 0;
  lanes.forEach((lane, position) => {
    const left = MARGIN + position * step;
    const title = drawing.appendChild(element("h3", "lane", laneTitle(lane)));
    Object.assign(title.style, { left: `${left}px`, top: `${MARGIN}px` });
    let top = MARGIN + LANE_TITLE;
    for (const index of lane.shown) {
      place(boxes.get(index), left, top);
      top += boxes.get(index).height + BOX_GAP;
      links.push(...wiresInto(index, lanes.slice(0, position)));
    }
    bottom = Math.max(bottom, top);
  });
  addWires(drawing, boxes, links, (link) => crossings(link, lanes, boxes));
  Object.assign(drawing.style, { width: `${2 * MARGIN + (lanes.length - 1) * step + width}px`, height: `${bottom + MARGIN}px` });
  canvas.scrollTo(0, 0);
  return boxes.size < total ? `Showing ${boxes.size} of ${number(total)}, the worst first. The report lists them all` : "";
}
