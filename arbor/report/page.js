// The parts of the report, tied together. node_data.py and page.py make the data.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { nodes, sequence } = data;
const LEAVES_PER_PAGE = 25;
const canvas = new Canvas(byId("canvas"), nodes, data.sizes, showNode);
const leafList = { column: data.leafTable.sortedBy, sign: -1, length: LEAVES_PER_PAGE };
let shownSubtree = -1; // a place in the sequence, or -1 if the fitted tree is not in it
let subtreeAt = null;

/** The last condition on each input already includes the earlier ones. */
function decidingSteps(node) {
  return [...new Map(canvas.path(node).slice(1).map((step) => [nodes.input[step], step])).values()];
}

function shortRule(node) {
  const steps = decidingSteps(node);
  const text = (step) => (steps.length > 1 && nodes.needsBrackets[step] ? `(${nodes.test[step]})` : nodes.test[step]);
  const test = (step, i) => [i ? element("em", {}, " and ") : "", element("span", {}, text(step))];
  return node ? steps.flatMap(test) : "all rows";
}

function fullTest(node) {
  return nodes.fullTest[node] ?? nodes.test[node];
}

function showNode(node) {
  const kind = canvas.isSplit[node] ? `${leavesText(canvas.leavesBelow[node])} below` : "leaf";
  const parts = [
    element("h2", {}, `Node ${nodes.id[node]}`, element("small", {}, `depth ${nodes.depth[node]}, ${kind}`)),
    element("ul", {}, (node ? decidingSteps(node).map(fullTest) : ["all rows"]).map((test) => element("li", {}, test))),
    element("p", {}, nodes.outcome[node]),
    element("h3", {}, "Observed"),
    table(["", ...data.samples], nodes.figures[node]),
  ];
  if (nodes.split[node]) {
    const [ranked, surrogates, fallback] = nodes.split[node];
    const title = (canvas.isSplit[node] ? "Split" : "Pruned split") + (ranked.length > 1 ? " and competitors" : "");
    const branches = (text) => text.split("\n").map((line) => element("div", {}, line));
    const byBranch = (rows) => rows.map(([text, ...figures]) => [branches(text), ...figures]);
    const rules = table(data.splitHeader, byBranch(ranked));
    rules.tBodies[0].rows[0].style.fontWeight = "bold";
    parts.push(element("h3", {}, title), rules);
    if (canvas.isSplit[node]) parts.push(element("p", { class: "caption" }, `${fallback} ${data.splitNote}`));
    if (surrogates.length) parts.push(element("h3", {}, "Surrogates"), table(data.surrogateHeader, byBranch(surrogates)));
  }
  byId("node").replaceChildren(...parts);
}

function showLeaves() {
  const { header, keys, cells } = data.leafTable;
  const key = (node) => keys[node][leafList.column] ?? -leafList.sign * Number.MAX_VALUE;
  const leaves = [...nodes.id.keys()].filter((node) => canvas.has(node) && !canvas.isSplit[node]);
  const listed = leaves.sort((a, b) => leafList.sign * (key(a) - key(b))).slice(0, leafList.length);
  const sortButton = (name, column) => {
    const button = element("button", {}, name);
    button.onclick = () => {
      Object.assign(leafList, { column, sign: column === leafList.column ? -leafList.sign : -1 });
      showLeaves();
      byId("leaves").querySelector("[aria-sort] button").focus();
    };
    return button;
  };
  const withRule = (rule, [first, ...rest]) => [first, rule, ...rest];
  const rows = listed.map((node) => withRule(shortRule(node), cells[node]));
  const list = table(withRule("Rule", header.map(sortButton)), rows, [1]);
  const sorted = list.tHead.querySelectorAll("button")[leafList.column].parentNode;
  sorted.setAttribute("aria-sort", leafList.sign < 0 ? "descending" : "ascending");
  listed.forEach((node, i) => {
    list.tBodies[0].rows[i].onclick = () => {
      canvas.reveal(node);
      byId("tree").scrollIntoView({ block: "nearest" });
    };
  });
  byId("leaves").querySelector(".scroll").replaceChildren(list);
  byId("more").hidden = listed.length === leaves.length;
  byId("more").textContent = `Show more (${count(listed.length)} of ${count(leaves.length)} shown)`;
}

/** Show a subtree of the sequence or, given no place, the fitted tree. */
function showSubtree(place = sequence.place) {
  const isFitted = place === sequence.place;
  shownSubtree = place;
  const isSplit = (switches) => switches.filter((at) => at <= place).length % 2;
  canvas.setSubtree(isFitted ? nodes.isSplit : nodes.switches.map(isSplit));
  const size = leavesText(canvas.leavesBelow[0]);
  document.body.classList.toggle("exploring", !isFitted);
  byId("slider").value = place >= 0 ? place : sequence.leaves.findLastIndex((leaves) => leaves <= sequence.fitted);
  byId("slider").setAttribute("aria-valuetext", size);
  byId("size").textContent = size;
  byId("reset").disabled = isFitted;
  byId("tree-note").textContent = isFitted ? "" : `A subtree of ${size} is shown. The fitted tree has ${count(sequence.fitted)}.`;
  byId("tree-note").classList.toggle("warning", !isFitted);
  const scored = ({ name, colour, texts }) => ({ colour, name: place >= 0 ? `${name} ${texts[place]}` : name });
  describeChart("sequence", sequence.curves.map(scored), sequence.caption);
  drawCharts();
  showLeaves();
}

function drawCharts() {
  if (sequence.leaves.length > 1) subtreeAt = drawSequence(byId("sequence").querySelector("svg"), sequence, shownSubtree);
  if (data.gains) drawGains(byId("gains").querySelector("svg"), data.gains);
}

function showImportance({ series, names, caption }) {
  const bar = ({ colour, values, name }, j) =>
    element("div", { style: `width:${Math.max(values[j], 0) * 100}%;background:${colour}`, title: `${name} ${values[j].toFixed(3)}` });
  const rows = names.map((name, j) => [name, series.map((one) => bar(one, j)), series[0].values[j].toFixed(2)]);
  byId("importance").querySelector(".scroll").append(table([], rows));
  describeChart("importance", names.length ? series : [], caption);
}

function describeChart(id, series, caption) {
  fillKey(byId(id).querySelector(".key"), series.map(({ colour, name }) => [colour, name]));
  byId(id).querySelector(".caption").textContent = caption;
}

/** A node's number finds that node; other text finds conditions. `step` moves to the next match. */
function search(step) {
  const query = byId("search").value.trim().toLowerCase();
  const present = query ? [...nodes.id.keys()].filter((node) => canvas.has(node)) : [];
  const numbered = present.filter((node) => String(nodes.id[node]) === query);
  const found = numbered.length ? numbered : present.filter((node) => fullTest(node).toLowerCase().includes(query));
  const at = step ? (found.indexOf(canvas.selected) + 1) % found.length : 0;
  canvas.matches = new Set(found);
  byId("found").textContent = found.length ? `${count(at + 1)} of ${count(found.length)}` : query && "No match";
  if (found.length) canvas.reveal(found[at]);
  else canvas.draw();
}

function listen() {
  const chart = byId("sequence").querySelector("svg");
  const pick = (event) => {
    const place = event.buttons === 1 ? subtreeAt(event.offsetX) : shownSubtree;
    if (place !== shownSubtree) showSubtree(place);
  };
  chart.onpointerdown = chart.onpointermove = pick;
  byId("slider").oninput = (event) => showSubtree(Number(event.target.value));
  byId("reset").onclick = () => showSubtree();
  byId("search").oninput = () => search(false);
  byId("search").onkeydown = (event) => void (event.key === "Enter" && search(true));
  byId("unfold").onclick = () => canvas.unfoldAll();
  byId("fold").onclick = () => canvas.overview();
  byId("fit").onclick = () => canvas.fit();
  byId("zoom-in").onclick = () => canvas.zoom(1.4);
  byId("zoom-out").onclick = () => canvas.zoom(1 / 1.4);
  byId("more").onclick = () => {
    leafList.length *= 4;
    showLeaves();
  };
  window.onresize = () => {
    canvas.draw();
    drawCharts();
  };
}

fillHeadline(byId("headline"), data.headline);
byId("notice").textContent = data.notice;
byId("notice").hidden = !data.notice;
byId("sequence").hidden = sequence.leaves.length < 2;
byId("gains").hidden = !data.gains;
byId("slider").max = sequence.leaves.length - 1;
fillKey(byId("key"), data.key);
if (data.gains) describeChart("gains", data.gains.curves, data.gains.caption);
showImportance(data.importance);
for (const [title, header, rows, left, note] of data.tables) {
  byId("tables").append(element("section", {}, element("h2", {}, title), table(header, rows, left), element("p", { class: "caption" }, note)));
}
showSubtree();
listen();
