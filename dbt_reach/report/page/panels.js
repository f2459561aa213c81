// The header, the list on the left and the details on the right.
const LISTED = 40;
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const everything = items.map((_, index) => [index, EVERY]);
const titleOf = (point) => items[point[0]].title + (isColumn(point) ? `.${point[1]}` : "");
const paragraphs = (title, texts) => (texts?.length ? [element("h3", "", title), ...texts.map((text) => element("p", "", text))] : []);
const linkEnds = Map.groupBy(links.flatMap((link) => [link.source, link.target]).filter(isColumn), ([index]) => index);
const columnsOf = (index) =>
  [...new Set([...(linkEnds.get(index) ?? []).map(([, column]) => column), ...Object.keys(items[index].marks ?? {})])].sort().map((column) => [index, column]);
let searchable;

function entry(point, title) {
  const item = items[point[0]];
  const [colour, kind] = isColumn(point) ? [markOf(item, point[1]), "column"] : [tone(item), kindOf(item)];
  const parts = [element("span", `dot ${colour}`), element("span", "name", title), element("span", "kind", kind)];
  return button("entry", titleOf(point), () => select(point), ...parts);
}

function group(title, points, limit = LISTED, name = titleOf) {
  if (!points.length) return null;
  const more = points.length > limit && button("entry faint", "", () => made.replaceWith(group(title, points, limit * 10, name)), "Show more");
  const entries = points.slice(0, limit).map((point) => entry(point, name(point)));
  const made = element("section", "", element("h3", "", `${title} (${number(points.length)})`), ...entries, more);
  return made;
}

const having = (points, test) => points.filter(([index]) => test(items[index])).sort((a, b) => items[a[0]].order - items[b[0]].order);

function list() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  let groups;
  if (words.length) {
    searchable ??= [...everything, ...everything.flatMap(([index]) => columnsOf(index))].map((point) => [point, `${titleOf(point)} ${items[point[0]].name ?? ""}`.toLowerCase()]);
    const found = searchable.filter(([, text]) => words.every((word) => text.includes(word))).map(([point]) => point);
    found.sort((a, b) => titleOf(a).length - titleOf(b).length);
    groups = [group("Matches", found) ?? element("p", "faint", "Nothing on this page has that name.")];
  } else if (data.verdict) {
    groups = [
      group("Edited", having(everything, (item) => item.edited)),
      group("Breaks", having(everything, (item) => item.effect === "breaks")),
      group("Changes", having(everything, (item) => item.effect === "changes")),
    ];
  } else {
    groups = [...Map.groupBy(having(everything, Boolean), ([index]) => kindOf(items[index]))].map(([kind, points]) => group(kind, points));
  }
  byId("list").replaceChildren(element("div", "", ...groups));
}

function difference(item) {
  if (!item?.diff) return [];
  const line = (text) => element("div", { "+": "added", "-": "removed", "@": "faint" }[text[0]] ?? "", text);
  return [element("h3", "", `SQL difference in ${item.title}`), element("pre", "", ...item.diff.map(line))];
}

function details(point, view) {
  const [index] = point;
  const item = items[index];
  const users = view.downstream.filter((other) => other !== index && !items[other].has_columns).map((other) => [other, EVERY]);
  const status = tone(item) || (data.verdict && "no effect found");
  return [
    element("div", "kind", isColumn(point) ? "column" : kindOf(item)),
    element("h2", "", titleOf(point)),
    status && element("span", `pill ${tone(item)}`, status),
    ...[item.name, item.owner && `Owner: ${item.owner}`, item.description].map((text) => text && element("p", "faint", text)),
    item.url && element("p", "", Object.assign(element("a", "", "Open"), { href: item.url, target: "_blank", rel: "noreferrer" })),
    ...paragraphs("What changed", item.changes),
    ...paragraphs("Cause", item.cause),
    item.path && element("ol", "", ...item.path.map((step) => element("li", "", step))),
    ...paragraphs("Fix", item.fix && [item.fix]),
    ...difference(item),
    ...(item.origin === index ? [] : difference(items[item.origin])),
    group("Used by", having(users, Boolean), 12),
    !isColumn(point) && group("Columns", columnsOf(index), LISTED, ([, column]) => column),
  ];
}

function summary() {
  const edited = items.filter((item) => item.edited);
  return [
    element("h2", "", data.verdict ? "This change" : "Lineage"),
    element("p", "faint", "Click a box or a column to follow it."),
    ...paragraphs("What changed", edited.slice(0, 8).flatMap((item) => item.changes.slice(0, 5))),
    ...edited.slice(0, 3).flatMap(difference),
    ...paragraphs("Not checked", data.gaps),
    ...paragraphs("Notes", data.notes),
  ];
}

// With no point, the overview.
function select(point) {
  const roots = point ? [point] : data.roots;
  const view = roots.length ? neighbourhood(roots) : null;
  if (view) draw(view, roots, point);
  else canvas.replaceChildren(Object.assign(element("p", "faint", "Nothing to draw yet. Search for a model or a card."), { id: "drawing" }));
  byId("shown").textContent = view && view.total > view.shown.size ? `Showing ${view.shown.size} of ${number(view.total)}; click a box for its neighbours` : "";
  const subject = point ?? (data.verdict ? null : roots[0]);
  const notes = point || !subject ? [] : paragraphs("Notes", data.notes);
  byId("details").replaceChildren(element("div", "", ...(subject ? details(subject, view) : summary()), ...notes));
  byId("details").scrollTop = 0;
}

document.title = `${data.project}: dbt-reach`;
document.querySelector("header").append(
  element("h1", "", data.project),
  ...(data.verdict ? [element("span", `pill ${data.verdict}`, data.verdict)] : []),
  element("span", "", data.headline),
);
const tones = data.verdict ? ["edited", "breaks", "changes"] : [];
byId("legend").append(...tones.map((name) => element("span", "", element("span", `dot ${name}`), name)), element("span", "", "Dashed lines decide rows"));
byId("search").oninput = list;
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") byId("list").querySelector(".entry")?.click();
});
byId("overview").onclick = () => select(null);
byId("smaller").onclick = () => zoom(0.8);
byId("larger").onclick = () => zoom(1.25);
list();
select(null);
