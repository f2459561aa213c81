// The small pieces that the panels and the drawings are made of.
const LISTED = 50;
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

// Children that are strings become text nodes, so no name or title is ever read as markup.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.flat().filter(Boolean));
  return made;
}

// A name wraps after its underscores and dots, and is never cut: real names differ at their ends.
function wrappable(name) {
  return name.split(/(?<=[_./])(?![_./]|\d|sql\b)/).flatMap((part, index) => (index ? [document.createElement("wbr"), part] : [part]));
}

function prose(text) {
  return text.split(/`([^`]+)`/).flatMap((part, index) => (index % 2 ? [element("code", "", part)] : wrappable(part)));
}

function linkTo(point, className, ...children) {
  return Object.assign(element("a", className, ...children), { href: addressOf(point) });
}

function outsideLink(url, text, label) {
  return Object.assign(element("a", "outside", text), { href: url, target: "_blank", rel: "noreferrer", ariaLabel: label });
}

const pill = (state, text = STATES[state]) => element("span", `pill ${state}`, text);
const paragraph = (text, className = "") => text && element("p", className, prose(text));

function part(title, ...children) {
  const shown = children.flat().filter(Boolean);
  return shown.length ? element("section", "", element("h3", "", title), shown) : null;
}

// A long list grows when asked, and its button says how much is left.
function growing(container, values, make, size = LISTED) {
  container.append(...values.slice(0, size).map(make));
  const rest = values.slice(size);
  if (rest.length) {
    const more = container.appendChild(element("button", "more", `Show more (${number(rest.length)} left)`));
    more.onclick = () => {
      const last = more.previousElementSibling;
      more.remove();
      growing(container, rest, make, size * 4);
      const next = last.nextElementSibling;
      (next.querySelector("a") ?? next).focus({ preventScroll: true });
    };
  }
  return container;
}

function entry(point, title = titleOf(point), note = isColumn(point) ? "column" : kindOf(items[point[0]])) {
  const state = stateOf(point);
  const label = [note, STATES[state]].filter(Boolean).join(" · ");
  return linkTo(point, `entry ${state}`, element("span", "dot"), element("span", "name", wrappable(title)), element("span", "kind", label));
}

function group(title, values, make = (point) => entry(point), size = LISTED) {
  return values.length ? part(`${title} (${number(values.length)})`, growing(element("div", ""), values, make, size)) : null;
}

// A bar from the middle: left for a fall, right for a rise. It is full at 100%, and small moves stay visible.
function bar(move) {
  const length = Math.max(2, 50 * Math.sqrt(Math.min(Math.abs(move), 1)));
  const filled = element("span", move < 0 ? "fall" : "rise");
  filled.style.width = `${length}%`;
  return Object.assign(element("span", "bar", filled), { ariaHidden: "true" });
}

function figure({ label, text, move }) {
  return element("div", "figure", element("span", "", label && element("code", "", label), label && " ", prose(text)), move && bar(move));
}

function hunks(lines) {
  const found = [];
  for (const line of lines) {
    if (line.startsWith("@@")) found.push([]);
    found.at(-1).push(line);
  }
  return found;
}

function sqlLines(shown) {
  const lines = shown.flat();
  const code = lines.filter((line) => !line.startsWith("@@") && line.slice(1).trim());
  const indent = Math.min(...code.map((line) => line.slice(1).search(/\S/)));
  const styled = (line) => {
    if (line.startsWith("@@")) return element("div", "faint", line.replace(/^@@ -\S+ \+(\d+).*/, "line $1"));
    return element("div", { "+": "added", "-": "removed" }[line[0]] ?? "", `${line[0]} ${line.slice(1 + indent)}`);
  };
  return element("pre", "diff", lines.map(styled));
}

// For a column, the hunks that name it come first and the others are folded.
function difference(point) {
  const all = hunks(items[point[0]].diff ?? []);
  const names = (line) => "+-".includes(line[0]) && line.toLowerCase().split(/\W+/).includes(point[1].toLowerCase());
  const named = isColumn(point) ? all.filter((hunk) => hunk.some(names)) : [];
  if (!named.length) return all.length ? [sqlLines(all)] : [];
  const others = all.filter((hunk) => !named.includes(hunk));
  const rest = others.length && element("details", "", element("summary", "faint", "The rest of this file's difference"), sqlLines(others));
  return [sqlLines(named), rest];
}
