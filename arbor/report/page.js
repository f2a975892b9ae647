// The parts of the report, tied together. node_data.py and page.py make the data.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { nodes, sequence, views } = data;
const LEAVES_PER_PAGE = 25;
const canvas = new Canvas(byId("canvas"), nodes, data.sizes, showNode);
const leafList = { column: data.leafTable.sortedBy, sign: -1, length: LEAVES_PER_PAGE };
let shownSubtree = -1; // a place in the sequence, or -1 if the fitted tree is not in it
let subtreeAt = null;
let isPrinting = false;
const stops = Object.keys(views).map(Number).filter((place) => place >= 0);
const shownGains = () => views[shownSubtree].byClass[byId("class").selectedIndex] ?? views[shownSubtree].byClass[0];

/** The last condition on each input already includes the earlier ones. */
function decidingSteps(node) {
  return [...new Map(canvas.path(node).slice(1).map((step) => [nodes.input[step], step])).values()];
}

function leafRule(node) {
  const steps = decidingSteps(node);
  const text = (step) => (steps.length > 1 && nodes.needsBrackets[step] ? `(${nodes.test[step]})` : nodes.test[step]);
  const test = (step, i) => [i ? element("em", {}, " and ") : "", element("span", {}, text(step))];
  return node ? steps.flatMap(test) : "all rows";
}

function ruleText(node) {
  return element("p", {}, leafRule(node)).textContent;
}

/** Whether any of a node's texts has the query, however either is spaced or broken into lines. */
function mentions(texts, query) {
  const squeezed = (text) => text.toLowerCase().replace(/\s/g, "").replaceAll("≤", "<=").replaceAll("≥", ">=");
  return texts.some((text) => squeezed(text).includes(squeezed(query)));
}

function cardText(node) {
  const card = shape("g");
  card.innerHTML = nodes.card[node];
  return card.textContent;
}

function labelOf(node) {
  return data.labels[nodes.input[node]] ?? "";
}

function showNode(node) {
  const kind = canvas.isSplit[node] ? `${leavesText(canvas.leavesBelow[node])} below` : "leaf";
  const parts = [
    element("h2", {}, `Node ${nodes.id[node]}`, element("small", {}, `depth ${nodes.depth[node]}, ${kind}`)),
    element("ul", {}, node ? decidingSteps(node).map((step) => element("li", {}, nodes.test[step], element("small", {}, labelOf(step)))) : element("li", {}, "all rows")),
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
    if (surrogates.length && canvas.isSplit[node]) parts.push(element("h3", {}, "Surrogates"), table(data.surrogateHeader, byBranch(surrogates)));
  }
  const close = element("button", { id: "close", onclick: () => byId("node").classList.remove("sheet") }, "Close");
  byId("node").replaceChildren(close, ...parts);
}

function showLeaves() {
  const { header, keys, cells } = data.leafTable;
  const key = (node) => keys[node][leafList.column];
  const order = (a, b) => (key(a) === null) - (key(b) === null) || leafList.sign * ((key(a) > key(b)) - (key(a) < key(b)));
  const query = isPrinting ? "" : byId("filter").value.trim();
  const passes = (node) => !query || mentions([ruleText(node), ...decidingSteps(node).map(labelOf), ...cells[node]], query);
  const leaves = [...nodes.id.keys()].filter((node) => canvas.has(node) && !canvas.isSplit[node] && passes(node));
  const listed = leaves.sort(order).slice(0, isPrinting ? Infinity : leafList.length);
  const matching = query && `${count(leaves.length)} of ${leavesText(canvas.leavesBelow[0])} match. `;
  byId("leaves").querySelector(".caption").textContent = matching + data.leafTable.note;
  const sortButton = (name, column) => {
    if (isPrinting) return name;
    const button = element("button", {}, name);
    button.onclick = () => {
      Object.assign(leafList, { column, sign: column === leafList.column ? -leafList.sign : -1 });
      showLeaves();
      byId("leaves").querySelector("[aria-sort] button").focus();
    };
    return button;
  };
  const withRule = (rule, [first, ...rest]) => [first, rule, ...rest];
  const rows = listed.map((node) => withRule(leafRule(node), cells[node]));
  const list = table(withRule("Rule", header.map(sortButton)), rows, [1]);
  const sorted = list.tHead.rows[0].cells[leafList.column && leafList.column + 1];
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
  byId("slider").value = stops.findLastIndex((stop) => sequence.leaves[stop] <= canvas.leavesBelow[0]);
  byId("slider").setAttribute("aria-valuetext", size);
  byId("size").textContent = size;
  byId("reset").disabled = isFitted;
  byId("tree-note").textContent = `Every figure here is that of a subtree of ${size}. The fitted tree has ${count(sequence.fitted)}.`;
  byId("tree-note").hidden = isFitted;
  const scored = ({ name, colour, texts }) => ({ colour, name: place >= 0 ? `${name} ${texts[place]}` : name });
  describeChart("sequence", sequence.curves.map(scored), sequence.caption);
  const view = views[place];
  fillHeadline(byId("headline"), view.headline);
  showImportance(view.importance);
  byId("text").hidden = true;
  byId("copied").textContent = view.refusal;
  byId("copy-sql").disabled = !view.sql;
  showClass();
  showLeaves();
}

function showClass() {
  const { gains, tables } = shownGains();
  byId("gains").hidden = !gains;
  if (gains) describeChart("gains", gains.curves, gains.caption);
  byId("gains").querySelector("h2").textContent = gains?.title ?? "";
  showGrids("tables", [...views[shownSubtree].tables, ...tables]);
  drawCharts();
}

function showGrids(id, grids) {
  const section = ([title, header, rows, left, note]) =>
    element("section", { class: header.length > 10 && "wide" }, element("h2", {}, title), table(header, rows, left), element("p", { class: "caption" }, note));
  byId(id).replaceChildren(...grids.map(section));
}

/** The choices are kept in the address, so they survive a reload and can be sent on. */
function remember() {
  const choices = new URLSearchParams();
  if (shownSubtree !== sequence.place) choices.set("leaves", sequence.leaves[shownSubtree]);
  if (byId("class").selectedIndex > 0) choices.set("class", byId("class").selectedIndex);
  history.replaceState(null, "", `${location.href.split("#")[0]}#${choices}`);
}

function recall() {
  const choices = new URLSearchParams(location.hash.slice(1));
  byId("class").selectedIndex = clamp(Number(choices.get("class")) || 0, 0, data.classes.length - 1);
  showSubtree(stops.find((stop) => sequence.leaves[stop] === Number(choices.get("leaves"))));
}

function choose(place) {
  showSubtree(place);
  remember();
}

function setPrinting(on) {
  isPrinting = on;
  document.body.classList.toggle("printing", on);
  byId("printed").replaceChildren(...(on ? printedParts(canvas) : []));
  showLeaves();
  drawCharts();
}

function drawCharts() {
  if (sequence.leaves.length > 1) subtreeAt = drawSequence(byId("sequence").querySelector("svg"), sequence, shownSubtree);
  if (shownGains().gains) drawGains(byId("gains").querySelector("svg"), shownGains().gains);
}

function showImportance({ series, names, caption }) {
  const bar = ({ colour, values, name }, j) =>
    element("div", { style: `width:${Math.max(values[j], 0) * 100}%;background:${colour}`, title: `${name} ${values[j].toFixed(3)}` });
  const rows = names.map((name, j) => [name, series.map((one) => bar(one, j)), series[0].values[j].toFixed(2)]);
  byId("importance").querySelector(".scroll").replaceChildren(table([], rows));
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
  const found = numbered.length ? numbered : present.filter((node) => mentions([nodes.test[node], cardText(node), node ? labelOf(node) : ""], query));
  const at = step ? (found.indexOf(canvas.selected) + 1) % found.length : 0;
  canvas.matches = new Set(found);
  byId("found").textContent = found.length ? `${count(at + 1)} of ${count(found.length)}` : query && "No match";
  if (found.length) canvas.reveal(found[at]);
  else canvas.draw();
}

function listen() {
  const chart = byId("sequence").querySelector("svg");
  const pick = (event) => {
    if (stops.length < 2) return;
    const distance = (stop) => Math.abs(Math.log(sequence.leaves[stop] / sequence.leaves[subtreeAt(event.offsetX)]));
    const place = stops.reduce((best, stop) => (distance(stop) < distance(best) ? stop : best));
    if (place !== shownSubtree) choose(place);
  };
  chart.onclick = pick;
  chart.onpointermove = (event) => void (event.pointerType === "mouse" && event.buttons === 1 && pick(event));
  byId("slider").oninput = (event) => choose(stops[event.target.value]);
  byId("reset").onclick = () => choose();
  byId("class").onchange = () => {
    showClass();
    remember();
  };
  byId("filter").oninput = showLeaves;
  for (const kind of ["rules", "sql"]) {
    byId(`copy-${kind}`).onclick = () => copyPacked(views[shownSubtree][kind], byId("text"), byId("copied"));
  }
  canvas.onTap = () => {
    byId("node").classList.add("sheet");
    if (getComputedStyle(byId("node")).position !== "fixed") return;
    const card = canvas.svg.querySelector(".selected")?.getBoundingClientRect();
    if (card) scrollBy(0, Math.max(card.bottom + card.height - byId("node").getBoundingClientRect().top, 0));
  };
  window.onhashchange = recall;
  window.onbeforeprint = () => setPrinting(true);
  window.onafterprint = () => setPrinting(false);
  byId("search").oninput = () => search(false);
  byId("search").onkeydown = (event) => void (event.key === "Enter" && search(true));
  byId("unfold").onclick = () => canvas.unfoldAll();
  byId("fold").onclick = () => canvas.overview();
  byId("fit").onclick = () => canvas.fit();
  byId("zoom-in").onclick = () => canvas.zoomOnSelected(1.4);
  byId("zoom-out").onclick = () => canvas.zoomOnSelected(1 / 1.4);
  byId("more").onclick = () => {
    leafList.length *= 4;
    showLeaves();
  };
  window.onresize = () => {
    if (isPrinting) return;
    canvas.draw();
    drawCharts();
  };
}

byId("notice").textContent = data.notice;
byId("notice").hidden = !data.notice;
byId("sequence").hidden = sequence.leaves.length < 2;
byId("slider").disabled = stops.length < 2;
byId("slider").max = stops.length - 1;
byId("class").append(...data.classes.map((name) => element("option", {}, name)));
byId("class").hidden = data.classes.length < 2;
fillKey(byId("key"), data.key);
showGrids("sign-off", data.signOff);
recall();
listen();
