// Building the page. Users' text only ever becomes a text node.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const count = (number) => number.toLocaleString("en-US");
const leavesText = (number) => `${count(number)} ${number === 1 ? "leaf" : "leaves"}`;

/** A function is a handler, and an attribute that is false is left out. */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function" || name === "style") node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat()) node.append(child);
  return node;
}

function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** `left` lists the columns that hold words. */
function table(header, rows, left = [0]) {
  const row = (tag, cells) =>
    element("tr", {}, cells.map((cell, j) => element(tag, left.includes(j) ? { class: "words" } : {}, cell)));
  const head = header.length ? [element("thead", {}, row("th", header))] : [];
  return element("table", {}, head, element("tbody", {}, rows.map((cells) => row("td", cells))));
}

function fillHeadline(list, figures) {
  list.replaceChildren(...figures.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

function fillKey(list, entries) {
  const item = ([colour, meaning]) => element("li", {}, element("i", { style: `background:${colour}` }), meaning);
  list.replaceChildren(...entries.map(item));
}
