// Starts the page, searches it, and shows whatever its address names.
const panel = byId("details");
const searchBox = byId("search");
let searchable;

function fill(parts) {
  panel.replaceChildren(...parts.filter(Boolean));
  panel.scrollTop = 0;
}

function matches(query) {
  const terms = query.toLowerCase().split(/\s+/);
  searchable ??= [...items.keys()]
    .flatMap((index) => [whole(index), ...columnsOf(index)])
    .map((point) => ({ point, length: titleOf(point).length, text: `${titleOf(point)} ${items[point[0]].name ?? ""}`.toLowerCase() }));
  const found = searchable.filter(({ text }) => terms.every((term) => text.includes(term)));
  return found.sort((a, b) => isColumn(a.point) - isColumn(b.point) || a.length - b.length).map(({ point }) => point);
}

function fillPanel() {
  const [query, point] = [searchBox.value.trim(), addressedPoint()];
  byId("overview").hidden = !query && !point;
  if (query) {
    fill([group("Matches", matches(query)) ?? paragraph(`Nothing here has that name. ${data.left_out}`, "faint")]);
  } else if (point) {
    fill(details(point));
  } else {
    const lost = point === undefined && paragraph("This page lacks what the address names, so it shows the overview.", "fix");
    fill([lost, ...(report ? reportOverview() : projectOverview())]);
  }
}

function draw() {
  const point = addressedPoint();
  let caption = "";
  if (point) caption = drawNeighbourhood(point);
  else if (!data.roots.length) startDrawing().append(paragraph("Nothing to draw yet. Search for a model or a card.", "faint empty"));
  else caption = report ? drawLanes() : drawNeighbourhood(data.roots[0]);
  byId("shown").textContent = caption;
  const states = Object.keys(STATES).slice(0, 6).filter((state) => canvas.querySelector(`.box.${state}`));
  const dashed = canvas.querySelector(".dashed") && element("span", "", element("span", "dash"), "decides rows");
  byId("legend").replaceChildren(...states.map((state) => element("span", state, element("span", "dot"), STATES[state])), dashed ?? "");
}

function show() {
  const point = addressedPoint();
  searchBox.value = "";
  document.title = `${point ? `${titleOf(point)} · ` : ""}${data.project}: dbt-reach`;
  fillPanel();
  draw();
}

// The next Tab then goes into the details, and on a phone they come into sight.
function showAndFocus() {
  show();
  Object.assign(panel.querySelector("h2"), { tabIndex: -1 }).focus({ preventScroll: true });
  document.querySelector("aside").scrollIntoView();
}

document.querySelector("header").append(
  report ? pill(report.verdict, report.verdict) : "",
  element("h1", "", data.headline[0].toUpperCase() + data.headline.slice(1)),
  element("span", "project", data.project),
);
searchBox.oninput = fillPanel;
searchBox.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && searchBox.value.trim()) panel.querySelector(".entry")?.click();
});
// A link to where the page already is changes no address, and must still end a search.
document.addEventListener("click", (event) => {
  if (event.target.closest("a")?.getAttribute("href") === (location.hash || "#")) showAndFocus();
});
window.onhashchange = showAndFocus;
byId("skip").onclick = () => canvas.focus();
byId("smaller").onclick = () => zoom(0.8);
byId("larger").onclick = () => zoom(1.25);
show();

let drawnWidth = canvas.offsetWidth;
window.onresize = () => {
  if (canvas.offsetWidth !== drawnWidth) draw();
  drawnWidth = canvas.offsetWidth;
};
