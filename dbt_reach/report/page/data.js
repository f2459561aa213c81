// The page's data, as report/page_data.py describes it. A point is [item index, column].
const data = JSON.parse(document.getElementById("data").textContent);
const { items, words, report } = data;
const ROWS = "";
const EVERY = "*";
const STATES = {
  breaks: "breaks",
  changes: "changes",
  stale: "goes stale",
  unchecked: "not checked",
  same: "measured the same",
  edited: "edited",
  removed: "removed",
  added: "added",
  type_changed: "retyped",
  logic_changed: "edited",
};
const STATE_ORDER = Object.keys(STATES);

const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
const whole = (index) => [index, EVERY];
const isColumn = ([index, column]) => Boolean(items[index].has_columns) && column !== ROWS && column !== EVERY;
const titleOf = (point) => items[point[0]].title + (isColumn(point) ? `.${point[1]}` : "");
const kindOf = (item) => item.kind.replaceAll("_", " ");
const isContainer = (item) => item.order <= 1 && !item.has_columns && item.kind !== "unit_test";

// The key in STATES that colours a point, or "" when the report has nothing on it.
function stateOf(point) {
  const item = items[point[0]];
  const fate = item.finding?.fate;
  if (!isColumn(point)) {
    if (item.edited && fate !== "breaks") return "edited";
    return fate ?? (item.unchecked ? "unchecked" : "");
  }
  const mark = own(item.marks, point[1]);
  if (mark) return mark === "changes" ? fate : mark;
  if (fate === "breaks" || own(item.finding?.edits_by_column, ROWS)) return fate;
  return item.unchecked ? "unchecked" : "";
}

// The worst hit first, then as the report orders them, then dashboards before cards before models.
function worstFirst(a, b) {
  const keys = (index) => {
    const { finding, unchecked, order } = items[index];
    const state = finding?.fate ?? (unchecked ? "unchecked" : "");
    return [state ? STATE_ORDER.indexOf(state) : STATE_ORDER.length, finding?.position ?? 0, order, index];
  };
  const [left, right] = [keys(a), keys(b)];
  return left.map((key, place) => key - right[place]).find(Boolean) ?? 0;
}

// Links are unpacked only for the items that are looked at, so a large project opens as fast as a small one.
class Links {
  #key;
  #unpacked = new Map();
  #readers;

  constructor(key) {
    this.#key = key;
  }

  into(index) {
    if (!this.#unpacked.has(index)) {
      const packed = items[index][this.#key] ?? [];
      const found = [];
      for (let at = 0; at < packed.length; at += 4) {
        const [from, fromColumn, toColumn, label] = packed.slice(at, at + 4);
        found.push({ source: [from, words[fromColumn]], target: [index, words[toColumn]], label: words[label] });
      }
      this.#unpacked.set(index, found);
    }
    return this.#unpacked.get(index);
  }

  outOf(index) {
    return this.readers(index).flatMap((reader) => this.into(reader).filter((link) => link.source[0] === index));
  }

  parents(index) {
    return [...new Set((items[index][this.#key] ?? []).filter((_, at) => at % 4 === 0))];
  }

  readers(index) {
    if (!this.#readers) {
      this.#readers = items.map(() => []);
      items.forEach((_, reader) => this.parents(reader).forEach((parent) => this.#readers[parent].push(reader)));
    }
    return this.#readers[index];
  }
}

const lineage = new Links("links");
const travelled = new Links("travelled");

function columnsOf(index) {
  const item = items[index];
  if (item.columns || !item.has_columns) return (item.columns ?? []).map((word) => [index, words[word]]);
  // Of a table that nothing describes, only what is read from it is known.
  const read = lineage.outOf(index).map((link) => link.source[1]);
  return [...new Set(read)].map((column) => [index, column]).filter(isColumn);
}

function descriptionOf(point) {
  const { description, described = [] } = items[point[0]];
  if (!isColumn(point)) return description;
  const at = described.findIndex((word, place) => place % 2 === 0 && words[word] === point[1]);
  return at < 0 ? undefined : words[described[at + 1]];
}

// The selection lives in the address, so that Reload, Back and a copied link keep it.
const addressName = (item) => item.name ?? item.title;

function addressOf(point) {
  const parts = new URLSearchParams({ item: addressName(items[point[0]]) });
  if (isColumn(point)) parts.set("column", point[1]);
  return `#${parts}`;
}

// Null for the overview, and undefined for a name that this page lacks.
function addressedPoint() {
  const parts = new URLSearchParams(location.hash.slice(1));
  if (!parts.has("item")) return null;
  const index = items.findIndex((item) => addressName(item) === parts.get("item"));
  if (index < 0) return undefined;
  return parts.has("column") ? columnsOf(index).find(([, column]) => column === parts.get("column")) : whole(index);
}
