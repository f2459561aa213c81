// The page's data, and the choice of what to draw. A point is [item index, column].
const data = JSON.parse(document.getElementById("data").textContent);
const { items } = data;
const ROWS = "";
const EVERY = "*";
const MAX_BOXES = 45;
const FAN_OUT = [8, 2];

const links = data.links.map(([from, fromColumn, to, toColumn, label]) => ({
  source: [from, data.words[fromColumn]],
  target: [to, data.words[toColumn]],
  label: data.words[label],
}));
const UPSTREAM = { near: "target", far: "source", links: Map.groupBy(links, (link) => link.target[0]) };
const DOWNSTREAM = { near: "source", far: "target", links: Map.groupBy(links, (link) => link.source[0]) };

const isColumn = ([index, column]) => Boolean(items[index].has_columns) && column !== ROWS && column !== EVERY;
const tone = (item) => (item.edited && item.effect !== "breaks" ? "edited" : (item.effect ?? ""));
const rank = (item) => ({ breaks: 0, changes: 1 })[item.effect] ?? 2;

// The same walk as lineage/walk.py. Gives each item reached, with the links by which the walk left it.
function walk(roots, direction) {
  const unused = new Map();
  const taken = new Map();
  const queue = [...roots];
  for (const [index, column] of queue) {
    if (!unused.has(index)) {
      unused.set(index, Map.groupBy(direction.links.get(index) ?? [], (link) => link[direction.near][1]));
      taken.set(index, []);
    }
    const byColumn = unused.get(index);
    const whole = column === EVERY || items[index].effect === "breaks"; // what cannot run has no sound column
    for (const key of whole ? [...byColumn.keys()] : [column, EVERY]) {
      for (const link of byColumn.get(key) ?? []) {
        taken.get(index).push(link);
        const far = link[direction.far];
        queue.push(link.label === "mentions" ? [far[0], null] : far);
      }
      byColumn.delete(key);
    }
  }
  return taken;
}

// All that the roots lead to if it fits; otherwise the worst-hit few neighbours at each step.
function neighbourhood(roots) {
  const [up, down] = [walk(roots, UPSTREAM), walk(roots, DOWNSTREAM)];
  const reached = new Set([...up.keys(), ...down.keys()]);
  const shown = reached.size <= MAX_BOXES ? reached : sample(roots, up, down);
  const followed = new Set([...up.values(), ...down.values()].flat());
  const drawn = [...followed].filter((link) => shown.has(link.source[0]) && shown.has(link.target[0]));
  return { shown, links: drawn, total: reached.size, downstream: [...down.keys()] };
}

function sample(roots, up, down) {
  const start = [...new Set(roots.map(([index]) => index))].slice(0, FAN_OUT[1]);
  const shown = new Set(start);
  const queue = start.flatMap((index) => [[index, down, "target", 0], [index, up, "source", 0]]);
  for (const [index, taken, far, depth] of queue) {
    const next = [...new Set(taken.get(index).map((link) => link[far][0]))].filter((other) => !shown.has(other));
    const leadsOn = (other) => Math.min(taken.get(other).length, 1);
    next.sort((a, b) => rank(items[a]) - rank(items[b]) || leadsOn(b) - leadsOn(a) || b - a);
    for (const other of next.slice(0, Math.min(FAN_OUT[depth] ?? 1, MAX_BOXES - shown.size))) {
      shown.add(other);
      queue.push([other, taken, far, depth + 1]);
    }
  }
  return shown;
}
