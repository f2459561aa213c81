// The first drawing of a pull request: edits on the left, dashboards on the right, the worst at the top.
// It always fits the width at full size. Lanes that do not fit are left out, and their wires joined up.
const LANE_GAP = 48;
const LANE_TITLE = 30;
const BOX_GAP = 10;
const NARROWEST_LANE = 148;
const WIDEST_LANE = 230;
const BOXES_IN_A_LANE = 12;
const LANE_TITLES = ["Edited", "Read an edit", "Further down", "Cards and checks", "Dashboards"];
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
  const kinds = [...new Set(all.map((index) => kindOf(items[index])))];
  const isOneKind = lane >= CARDS && kinds.length === 1;
  const title = isOneKind ? `${kinds[0].replace(/y$/, "ie")}s` : LANE_TITLES[lane];
  return shown.length < all.length ? `${title}: ${shown.length} of ${number(all.length)}` : title;
}

// The links into `target` from boxes in earlier lanes, passing through whatever is not drawn there.
function linksFromEarlier(target, isEarlier) {
  const found = [];
  const passed = new Set([target]);
  for (const index of passed) {
    for (const link of travelled.into(index)) {
      const parent = link.source[0];
      if (isEarlier(parent)) found.push({ ...link, target: whole(target) });
      else if (items[parent].finding || items[parent].edited) passed.add(parent);
    }
  }
  return found;
}

// From the right, so that each lane shows what feeds the boxes beside it, level with them.
function fillLanes(lanes) {
  let feeding = [];
  for (const lane of lanes.toReversed()) {
    const members = new Set(lane.all);
    const fed = feeding.flatMap((index) => linksFromEarlier(index, (other) => members.has(other)).map((link) => link.source[0]).sort(worstFirst));
    const isBroken = (index) => Number(items[index].finding?.fate === "breaks");
    const ordered = lane.lane === EDITED ? lane.all : [...new Set([...fed, ...lane.all])].sort((a, b) => isBroken(b) - isBroken(a));
    lane.shown = feeding = ordered.slice(0, BOXES_IN_A_LANE);
  }
}

function drawLanes() {
  const available = canvas.clientWidth - 2 * MARGIN + LANE_GAP;
  const { lanes, total } = chooseLanes(Math.max(2, Math.floor(available / (NARROWEST_LANE + LANE_GAP))));
  const width = Math.floor(Math.min(WIDEST_LANE, available / lanes.length - LANE_GAP));
  const step = Math.min(width + 2.5 * LANE_GAP, (available - LANE_GAP - width) / Math.max(lanes.length - 1, 1));
  fillLanes(lanes);

  const drawing = startDrawing();
  const editedColumns = (index) => report.changes.filter((change) => change.is_edit && change.point[0] === index && isColumn(change.point)).map((change) => change.point[1]);
  const boxes = new Map(lanes.flatMap((lane) => lane.shown).map((index) => [index, addBox(drawing, index, editedColumns(index), width)]));
  measure(boxes);

  const links = [];
  const earlier = new Set();
  let bottom = 0;
  lanes.forEach((lane, position) => {
    const left = MARGIN + position * step;
    const title = drawing.appendChild(element("h3", "lane", laneTitle(lane)));
    Object.assign(title.style, { left: `${left}px`, top: `${MARGIN}px` });
    let top = MARGIN + LANE_TITLE;
    for (const index of lane.shown) {
      place(boxes.get(index), left, top);
      top += boxes.get(index).height + BOX_GAP;
      links.push(...linksFromEarlier(index, (other) => earlier.has(other)));
    }
    bottom = Math.max(bottom, top);
    lane.shown.forEach((index) => earlier.add(index));
  });
  addWires(drawing, boxes, links);
  Object.assign(drawing.style, { width: `${2 * MARGIN + (lanes.length - 1) * step + width}px`, height: `${bottom + MARGIN}px` });
  canvas.scrollTo(0, 0);
  return boxes.size < total ? `Showing ${boxes.size} of ${number(total)}, the worst first. The report lists them all` : "";
}
