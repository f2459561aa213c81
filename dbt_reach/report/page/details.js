// The panel for a selected item or column.
const DIFFERENCES_SHOWN = 3;
const ROLES = { direct: "copied", renamed: "renamed", derived: "computed from", filter: "decides rows", rows: "rows", mentions: "must exist", table: "whole table" };

const samePoint = (a, b) => a[0] === b[0] && a[1] === b[1];
const distinctPoints = (points) => [...new Map(points.map((point) => [point.join(" "), point])).values()];

function changeLine({ point, text, file, doubt }) {
  const subject = linkTo(point, "span code", wrappable(titleOf(point)));
  const place = file && element("span", "span path", wrappable(file));
  return element("p", "", subject, " ", prose(text), " ", place, doubt && element("span", "faint", ` ${doubt}`));
}

const changeLines = (title, changes) => changes.length > 0 && part(title, growing(element("div", ""), changes, changeLine, 12));

// Each file once, narrowed to the edited column where only one of its edits is concerned.
function sqlBehind(edits) {
  const byItem = [...Map.groupBy(edits.map((edit) => edit.point), ([index]) => index)].filter(([index]) => items[index].diff);
  const shown = ([index, points]) => {
    const { title, is_compiled_diff: isCompiled } = items[index];
    const heading = element("span", "", `${isCompiled ? "Compiled SQL" : "SQL"} difference in `, element("code", "", wrappable(title)));
    return part(heading, difference(points.length === 1 ? points[0] : whole(index)));
  };
  return growing(element("div", ""), byItem, shown, DIFFERENCES_SHOWN);
}

const editsAt = (indexes) => (indexes ?? []).map((index) => report.changes[index]);

function ownChanges(point) {
  const here = (report?.changes ?? []).filter((change) => change.point[0] === point[0]);
  return isColumn(point) ? here.filter((change) => samePoint(change.point, point)) : here.filter((change) => change.kind !== "renamed");
}

function cause(finding) {
  const path = finding.path?.length > 1 && element("ol", "", finding.path.map((step) => element("li", "", wrappable(step))));
  const fix = finding.fix && element("p", "fix", element("strong", "", "Fix: "), prose(finding.fix));
  return part("Cause", finding.cause.map((text) => paragraph(text)), fix, path);
}

function itemFindings(point) {
  const { finding } = items[point[0]];
  const changes = ownChanges(point);
  const upstream = editsAt(finding?.edits).filter((edit) => edit.point[0] !== point[0]);
  return [
    part(isContainer(items[point[0]]) ? "Its worst hit card, measured" : "Measured on today's data", (finding?.figures ?? []).map(figure)),
    finding && (upstream.length > 0 || finding.fate === "breaks" || !changes.length) && cause(finding),
    changeLines("What changed", changes),
    changeLines("Edits that reach it", upstream),
    sqlBehind([...changes.filter((change) => change.is_edit), ...upstream]),
  ];
}

// Only the edits that reach this column: its model's cause may be about another one.
function columnFindings(point) {
  const { finding } = items[point[0]];
  const changes = ownChanges(point);
  const reaching = (column) => editsAt(own(finding?.edits_by_column, column)).filter((edit) => !changes.includes(edit));
  const [ofValues, ofRows] = [reaching(point[1]), reaching(ROWS)];
  const isHalted = ["breaks", "stale"].includes(finding?.fate);
  const rowsTitle = isHalted ? `Its ${kindOf(items[point[0]])} ${STATES[finding.fate]}, because` : "Its rows may differ, because";
  return [
    part("Measured on today's data", (finding?.figures ?? []).filter(({ label }) => label === point[1]).map(figure)),
    changeLines("What changed", changes),
    changeLines("Edits that reach it", ofValues),
    changeLines(rowsTitle, ofRows),
    sqlBehind([...new Set([...changes.filter((change) => change.is_edit), ...ofValues, ...ofRows])]),
  ];
}

function comesFrom(point) {
  const [index, column] = point;
  if (!isColumn(point)) {
    const inputs = lineage.into(index).map((link) => (isColumn(link.source) && !items[index].has_columns ? link.source : whole(link.source[0])));
    const byColumn = new Set(inputs.filter(isColumn).map(([parent]) => parent));
    const shown = distinctPoints(inputs).filter((input) => isColumn(input) || !byColumn.has(input[0]));
    return [group(isContainer(items[index]) ? "Shows" : "Comes from", shown.sort((a, b) => worstFirst(a[0], b[0])), undefined, 12)];
  }
  const shownAs = (source) => (isColumn(source) ? source : whole(source[0]));
  const direct = lineage.into(index).filter((link) => [column, EVERY].includes(link.target[1]));
  const taken = walk(lineage, point, UPSTREAM);
  const firsts = [...taken.values()].flat().map((link) => link.source).filter(([parent]) => !items[parent].links);
  const origins = distinctPoints(firsts.map(shownAs)).filter((origin) => !direct.some((link) => samePoint(link.source, origin)));
  return [
    group("Comes from", direct, (link) => entry(shownAs(link.source), undefined, ROLES[link.label]), 12),
    group("Starts at", origins, (origin) => entry(origin, undefined, kindOf(items[origin[0]])), 12),
  ];
}

function usedBy(point) {
  const taken = walk(lineage, point, DOWNSTREAM);
  const downstream = [...taken.keys()].filter((index) => index !== point[0]).sort(worstFirst);
  const sortOf = ({ has_columns: isRelation, kind }) => (isRelation ? "relations" : kind === "test" ? "tests" : "consumers");
  const { relations = [], tests = [], consumers = [] } = Object.groupBy(downstream, (index) => sortOf(items[index]));
  const feeds = isColumn(point) ? distinctPoints(taken.get(point[0]).map((link) => link.target).filter(isColumn)) : [];
  const isUnused = !downstream.length && !isContainer(items[point[0]]) && !data.is_partial;
  return [
    isUnused ? part("Used by", paragraph("No model, card or dashboard that this page knows of.", "faint")) : group("Used by", consumers.map(whole), undefined, 20),
    group("Feeds the columns", feeds, undefined, 12),
    group("Models downstream", relations.map(whole), undefined, 12),
    group("Affected tests downstream", tests.map(whole), undefined, 5),
  ];
}

function details(point) {
  const item = items[point[0]];
  const state = stateOf(point);
  const column = isColumn(point) ? point[1] : null;
  const kind = column ? ["column of ", linkTo(whole(point[0]), "", wrappable(item.title))] : kindOf(item);
  const hasName = item.name && !item.file && !column;
  return [
    element("div", "crumb", kind),
    element("h2", "", wrappable(titleOf(point))),
    element("p", "standing", report && (state ? pill(state) : pill("cleared", "no effect found")), item.url && outsideLink(item.url, "Open ↗", null)),
    paragraph([...(item.facts ?? []), hasName && item.name].filter(Boolean).join(" · "), "faint"),
    item.file && element("p", "span path", wrappable(item.file)),
    paragraph(descriptionOf(point), "description"),
    paragraph(item.unchecked, "unchecked-reason"),
    ...((!column && item.remarks) || []).map((text) => paragraph(text)),
    ...(column ? columnFindings(point) : itemFindings(point)),
    item.coarse && paragraph(`It is followed as a whole, not by column: ${item.coarse.replace(/\.$/, "")}.`, "faint"),
    ...usedBy(point),
    ...comesFrom(point),
    !column && group("Columns", columnsOf(point[0]), (each) => entry(each, each[1], "")),
    data.is_partial && paragraph(data.left_out, "faint"),
  ];
}
