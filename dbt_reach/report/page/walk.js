// Follows links from a point, and chooses what to draw of a walk that is too large.
const MAX_BOXES = 45;
const FAN_OUT = [8, 2];
const UPSTREAM = { near: "target", far: "source", from: (links, index) => links.into(index) };
const DOWNSTREAM = { near: "source", far: "target", from: (links, index) => links.outOf(index) };

// The same walk as explore/lineage/walk.py. Gives each item reached, with the links by which the walk left it.
function walk(links, root, direction, passes = () => true) {
  const unused = new Map();
  const taken = new Map();
  const queue = [root];
  for (const [index, column] of queue) {
    if (!unused.has(index)) {
      unused.set(index, Map.groupBy(direction.from(links, index), (link) => link[direction.near][1]));
      taken.set(index, []);
    }
    const byColumn = unused.get(index);
    // What cannot run has no sound column.
    const isWhole = column === EVERY || (links === travelled && items[index].finding?.fate === "breaks");
    for (const key of isWhole ? [...byColumn.keys()] : [column, EVERY]) {
      for (const link of byColumn.get(key) ?? []) {
        taken.get(index).push(link);
        const far = link[direction.far];
        if (passes(far[0])) queue.push(link.label === "mentions" ? [far[0], null] : far);
      }
      byColumn.delete(key);
    }
  }
  return taken;
}

// All that the root leads to if it fits; otherwise the worst-hit few neighbours at each step.
function neighbourhood(links, root) {
  const [up, down] = [walk(links, root, UPSTREAM), walk(links, root, DOWNSTREAM)];
  const reached = new Set([...up.keys(), ...down.keys()]);
  const shown = reached.size <= MAX_BOXES ? reached : sample(root[0], up, down);
  const followed = new Set([...shown].flatMap((index) => [...(up.get(index) ?? []), ...(down.get(index) ?? [])]));
  const drawn = [...followed].filter((link) => shown.has(link.source[0]) && shown.has(link.target[0]));
  return { shown, links: drawn, total: reached.size };
}

function sample(start, up, down) {
  const shown = new Set([start]);
  const queue = [[start, down, "target", 0], [start, up, "source", 0]];
  for (const [index, taken, far, depth] of queue) {
    const next = [...new Set(taken.get(index).map((link) => link[far][0]))].filter((other) => !shown.has(other));
    for (const other of next.sort(worstFirst).slice(0, Math.min(FAN_OUT[depth] ?? 1, MAX_BOXES - shown.size))) {
      shown.add(other);
      queue.push([other, taken, far, depth + 1]);
    }
  }
  return shown;
}
