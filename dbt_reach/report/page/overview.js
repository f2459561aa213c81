// The panel when nothing is selected: the report as the terminal prints it in full, or a list of the project.
const LINES_AT_FIRST = 12;

function span({ text, style = "plain", url, point }) {
  const content = style === "plain" ? prose(text) : wrappable(text);
  const shown = point ? linkTo(point, `span ${style}`, content) : element("span", `span ${style}`, content);
  return url ? [shown, outsideLink(url, "\u00a0↗", `Open ${text}`)] : [shown];
}

const spans = (line) => line.spans.flatMap((each, index) => (index ? [" ", ...span(each)] : span(each)));

function reportLine(line) {
  const children = line.children ?? [];
  const inline = line.inline && growing(element("span", "inline"), children, (child) => element("span", "", " ", spans(child)), 2 * LINES_AT_FIRST);
  const nested = !line.inline && children.length > 0 && reportLines(children);
  const paste = line.paste && element("pre", "paste", line.paste.join("\n"));
  return element("li", nested ? "parent" : "", element("div", "", spans(line), inline), line.figure && figure(line.figure), paste, nested);
}

const reportLines = (lines, size = LINES_AT_FIRST) => growing(element("ul", "lines"), lines, reportLine, size);

function differences() {
  const edited = [...new Set(data.roots.map(([index]) => index))].filter((index) => items[index].diff);
  const fold = (index) => {
    const { file, title, is_compiled_diff: isCompiled } = items[index];
    const made = element("details", "file", element("summary", "", wrappable(file ?? title), isCompiled && ", compiled"), difference(whole(index)));
    return Object.assign(made, { open: index === edited[0] });
  };
  return group("SQL differences", edited, fold, 20);
}

function reportOverview() {
  const labelled = ({ spans: [label, ...rest] }) => [element("dt", "", label.text.replace(/:$/, "")), element("dd", "", spans({ spans: rest }))];
  const sections = report.sections.map(([title, summary, lines]) => {
    const heading = element("span", "", title, summary && element("span", "summary", summary));
    return Object.assign(part(heading, reportLines(lines, title === "Edits" ? LISTED : LINES_AT_FIRST)), { ariaLabel: title });
  });
  const waysOn = report.sections.at(-1)?.[0] === "How to go on" ? sections.pop() : null;
  return [
    element("h2", "unseen", "This change"),
    report.lead.length > 0 && element("dl", `lead ${report.verdict}`, report.lead.flatMap(labelled)),
    ...report.basis.map((line) => element("p", "faint basis", spans(line))),
    ...sections,
    differences(),
    waysOn,
  ];
}

function projectOverview() {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const listed = [...items.keys()].sort((a, b) => items[a].order - items[b].order || compare(items[a].title, items[b].title));
  const kinds = Map.groupBy(listed.map(whole), ([index]) => kindOf(items[index]));
  return [
    element("h2", "unseen", "Lineage"),
    paragraph("Search for a model, a column, a card or a dashboard, or pick one to follow it.", "faint"),
    part("Notes", data.notes.length > 0 && growing(element("div", ""), data.notes, (note) => paragraph(note), 5)),
    ...[...kinds].map(([kind, points]) => group(kind, points, (point) => entry(point, titleOf(point), ""), 12)),
  ];
}
