// The tree on the page: folding, zoom and selection. Nodes are positions in the arrays of the full tree.

const MAX_SCALE = 2.5;
const TAP_SLACK = 12; // the pixels that a finger may slip in a tap
const READABLE_SCALE = 0.76;
const DETAILED_SCALE = 0.3; // below this, the tree is a map, and a card only a patch of colour

class Canvas {
  constructor(svg, nodes, sizes, onSelect) {
    Object.assign(this, { svg, nodes, sizes, onSelect });
    this.selected = 0;
    this.matches = new Set();
    this.view = { x: 0, y: 0, scale: 1 }; // the point at the centre, and pixels per unit
    this.listen();
  }

  /** Show the subtree in which these nodes are split. */
  setSubtree(isSplit) {
    this.countLeaves(isSplit);
    while (!this.has(this.selected)) this.selected = this.nodes.parent[this.selected];
    this.overview();
  }

  countLeaves(isSplit) {
    const { parent } = this.nodes;
    this.isSplit = isSplit;
    this.leavesBelow = isSplit.map((split) => (split ? 0 : 1));
    for (let node = parent.length - 1; node > 0; node--) {
      if (this.has(node)) this.leavesBelow[parent[node]] += this.leavesBelow[node];
    }
  }

  has(node) {
    return node === 0 || this.isSplit[this.nodes.parent[node]];
  }

  children(node) {
    const length = this.isSplit[node] ? this.nodes.nChildren[node] : 0;
    return Array.from({ length }, (_, i) => this.nodes.firstChild[node] + i);
  }

  path(node) {
    const path = [];
    for (; node >= 0; node = this.nodes.parent[node]) path.push(node);
    return path.reverse();
  }

  overview() {
    this.open = new Set();
    this.unfoldBelow(0);
    this.fit();
    this.onSelect(this.selected);
  }

  /** Unfold the splits with the most rows, for as long as the picture stays readable. */
  unfoldBelow(top) {
    for (let waiting = [top], tries = 0; waiting.length && tries < 80; tries++) {
      const node = waiting.sort((a, b) => this.nodes.rows[a] - this.nodes.rows[b]).pop();
      this.open.add(node);
      this.arrange();
      if (node === top || this.fittingScale() >= READABLE_SCALE) {
        waiting.push(...this.children(node).filter((child) => this.isSplit[child]));
      } else this.open.delete(node);
    }
    this.arrange();
  }

  unfoldAll() {
    this.open = new Set(this.isSplit.keys());
    this.arrange();
    this.fit();
  }

  /** Fold or unfold a node, which stays where it is on the screen. */
  toggle(node) {
    const before = this.y.get(node);
    if (!this.open.delete(node)) this.open.add(node);
    this.arrange();
    this.view.y += this.y.get(node) - before;
    if (!this.y.has(this.selected)) this.select(node);
    if (this.open.has(node)) this.bringIntoView(this.children(node)[0] ?? node);
    this.draw();
  }

  select(node) {
    this.selected = node;
    this.onSelect(node);
    this.draw();
  }

  /** Select a node that may be folded away or off the screen. */
  reveal(node) {
    for (const ancestor of this.path(node).slice(0, -1)) this.open.add(ancestor);
    this.arrange();
    if (this.view.scale < READABLE_SCALE) this.view = { x: this.x(node), y: this.y.get(node), scale: 1 };
    this.bringIntoView(node);
    this.select(node);
  }

  arrange() {
    const shownChildren = (node) => (this.open.has(node) ? this.children(node) : []);
    const heights = this.nodes.height;
    this.order = [0];
    for (const node of this.order) this.order.push(...shownChildren(node));
    this.y = centres(this.order, shownChildren, heights, this.sizes.gap);
    this.bounds = { top: 0, bottom: 0, right: this.x(this.order.at(-1)) + this.sizes.width + 30 };
    for (const [node, y] of this.y) {
      this.bounds.top = Math.min(this.bounds.top, y - heights[node] / 2);
      this.bounds.bottom = Math.max(this.bounds.bottom, y + heights[node] / 2);
    }
  }

  x(node) {
    return this.nodes.depth[node] * this.sizes.column;
  }

  isMap() {
    return this.view.scale < DETAILED_SCALE;
  }

  /** A map stops shrinking sideways once it fits, or a large tree would be a sliver. */
  scaleAcross() {
    return Math.max(this.view.scale, Math.min(DETAILED_SCALE, (this.svg.clientWidth - 8) / this.bounds.right));
  }

  /** Half the width and height of what is in view. */
  reach() {
    return [this.svg.clientWidth / 2 / this.scaleAcross(), this.svg.clientHeight / 2 / this.view.scale];
  }

  fittingScale() {
    const { top, bottom, right } = this.bounds;
    return Math.min((this.svg.clientWidth - 8) / right, (this.svg.clientHeight - 8) / (bottom - top), 1.15);
  }

  fit() {
    const { top, bottom, right } = this.bounds;
    this.view = { x: right / 2, y: (top + bottom) / 2, scale: this.fittingScale() };
    this.draw();
  }

  bringIntoView(node) {
    const [across, down] = this.reach();
    const within = (value, centre, slack) => centre + clamp(value - centre, -Math.max(slack, 0), Math.max(slack, 0));
    this.view.x = within(this.view.x, this.x(node) + this.sizes.width / 2, across - this.sizes.width / 2 - 40);
    this.view.y = within(this.view.y, this.y.get(node), down - this.nodes.height[node]);
  }

  /** The point this many pixels from the centre stays still. */
  zoom(factor, across = 0, down = 0) {
    const { x, y, scale } = this.view;
    const next = clamp(scale * factor, Math.min(this.fittingScale() / 2, scale), MAX_SCALE);
    const still = x + across / this.scaleAcross();
    this.view = { y: y + down / scale - down / next, scale: next };
    this.view.x = still - across / this.scaleAcross();
    this.draw();
  }

  /** Zoom about the selected node, and keep it in view. */
  zoomOnSelected(factor) {
    if (!this.y.has(this.selected)) return this.zoom(factor);
    const { x, y, scale } = this.view;
    const across = (this.x(this.selected) + this.sizes.width / 2 - x) * this.scaleAcross();
    this.zoom(factor, across, (this.y.get(this.selected) - y) * scale);
    this.bringIntoView(this.selected);
    this.draw();
  }

  /** Only what is in view goes into the document, so a large tree moves as quickly as a small one. */
  draw() {
    const [across, down] = this.reach();
    const [left, top, { column }] = [this.view.x - across, this.view.y - down, this.sizes];
    const crosses = (y0, y1, slack) => Math.max(y0, y1) + slack > top && Math.min(y0, y1) - slack < top + 2 * down;
    const near = this.order.filter((node) => this.x(node) + column > left && this.x(node) - column < left + 2 * across);
    const cards = near.filter((node) => crosses(this.y.get(node), this.y.get(node), this.nodes.height[node]));
    const links = near.filter((node) => node && crosses(this.y.get(node), this.y.get(this.nodes.parent[node]), 10));
    this.svg.setAttribute("viewBox", `${left} ${top} ${2 * across} ${2 * down}`);
    // The markup holds only numbers, and cards that svg.py has escaped.
    this.svg.innerHTML = this.isMap() ? this.mapMarkup(cards, links) : this.detailedMarkup(cards, links);
  }

  curve(node) {
    const parent = this.nodes.parent[node];
    const [x0, y0, x, y] = [this.x(parent) + this.sizes.width, this.y.get(parent), this.x(node), this.y.get(node)];
    return `M${x0} ${y0}C${(x0 + x) / 2} ${y0} ${(x0 + x) / 2} ${y} ${x} ${y}`;
  }

  /** A few long paths, since thousands of elements would be slow to move. */
  mapMarkup(cards, links) {
    const patches = new Map();
    for (const node of cards) {
      const colour = node === this.selected || this.matches.has(node) ? "#1c2733" : this.nodes.colour[node];
      const height = Math.max(this.nodes.height[node], 1 / this.view.scale);
      const patch = `M${this.x(node)} ${this.y.get(node) - height / 2}h${this.sizes.width}v${height}H${this.x(node)}z`;
      patches.set(colour, (patches.get(colour) ?? "") + patch);
    }
    const lines = `<path class="link map" d="${links.map((node) => this.curve(node)).join("")}"/>`;
    return lines + [...patches].map(([colour, d]) => `<path fill="${colour}" d="${d}"/>`).join("");
  }

  detailedMarkup(cards, links) {
    const [{ rows }, onPath] = [this.nodes, new Set(this.path(this.selected))];
    const link = (node) =>
      `<path class="link${onPath.has(node) ? " on-path" : ""}" d="${this.curve(node)}"
        stroke-width="${1 + ((this.sizes.thickest - 1) * rows[node]) / (rows[0] || 1)}"/>`;
    return links.map(link).join("") + cards.map((node) => this.cardMarkup(node)).join("");
  }

  card(node) {
    return this.nodes.card[node];
  }

  cardMarkup(node) {
    const [width, height, isOpen] = [this.sizes.width, this.nodes.height[node], this.open.has(node)];
    const states = { leaf: !this.isSplit[node], selected: node === this.selected, match: this.matches.has(node) };
    const text = isOpen ? "−" : `+${count(this.leavesBelow[node])}`;
    const length = 10 + 6 * text.length;
    const pill = `<g data-fold="${node}" class="pill${isOpen ? "" : " folded"}"
      transform="translate(${width - 4} ${height / 2})">
      <title>${isOpen ? "Fold" : `Unfold ${leavesText(this.leavesBelow[node])}`}</title>
      <rect y="-8" width="${length}" height="16" rx="8"/><text x="${length / 2}" y="3.7">${text}</text></g>`;
    return `<g data-node="${node}" class="${Object.keys(states).filter((state) => states[state]).join(" ")}"
      transform="translate(${this.x(node)} ${this.y.get(node) - height / 2})">
      <rect class="frame" width="${width}" height="${height}" rx="5"/>${this.card(node)}${states.leaf ? "" : pill}</g>`;
  }

  /** Where the pointer is, in pixels from the centre. */
  pointer(event) {
    const { left, top, width, height } = this.svg.getBoundingClientRect();
    return [event.clientX - left - width / 2, event.clientY - top - height / 2];
  }

  nearest(across, down) {
    const [{ x, y, scale }, sideways] = [this.view, this.scaleAcross()];
    const distance = (node) =>
      Math.hypot((this.x(node) + this.sizes.width / 2 - x) * sideways - across, (this.y.get(node) - y) * scale - down);
    return this.order.reduce((best, node) => (distance(node) < distance(best) ? node : best));
  }

  listen() {
    const svg = this.svg;
    const fingers = new Map();
    let press = null;
    svg.onpointerdown = (event) => {
      if (event.button) return;
      const target = event.target.closest("[data-fold], [data-node]")?.dataset ?? {};
      fingers.set(event.pointerId, this.pointer(event));
      press = fingers.size > 1 ? null : { x: event.clientX, y: event.clientY, view: this.view, target };
      svg.setPointerCapture(event.pointerId);
    };
    svg.onpointermove = (event) => {
      if (fingers.size === 2 && fingers.has(event.pointerId)) {
        const before = [...fingers.values()];
        return this.pinch(before, [...fingers.set(event.pointerId, this.pointer(event)).values()]);
      }
      if (!press) return;
      const [across, down, { x, y, scale }] = [event.clientX - press.x, event.clientY - press.y, press.view];
      const isTouch = event.pointerType === "touch";
      if (press.target && (isTouch ? Math.abs(across) < TAP_SLACK : Math.hypot(across, down) < 4)) return;
      press.target = null; // it is a drag, not a click
      this.view = { x: x - across / this.scaleAcross(), y: y - down / scale, scale };
      this.draw();
    };
    // One finger scrolls the page, and two belong to the tree.
    svg.addEventListener("touchstart", (event) => event.touches.length > 1 && event.preventDefault(), { passive: false });
    svg.onpointerup = (event) => {
      if (!press?.target) return;
      const { fold, node } = press.target;
      if (this.isMap()) this.reveal(this.nearest(...this.pointer(event)));
      else if (fold) this.toggle(Number(fold));
      else if (node) this.select(Number(node));
      if (node && event.pointerType === "touch") this.onTap?.();
    };
    svg.onlostpointercapture = (event) => {
      fingers.delete(event.pointerId);
      press = null;
    };
    svg.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    svg.onkeydown = (event) => this.onKey(event);
  }

  /** What lay between two fingers follows them. */
  pinch(before, after) {
    const measure = ([[x0, y0], [x1, y1]]) => [Math.hypot(x1 - x0, y1 - y0) || 1, (x0 + x1) / 2, (y0 + y1) / 2];
    const [[span0, x0, y0], [span, x, y]] = [measure(before), measure(after)];
    this.view.x -= (x - x0) / this.scaleAcross();
    this.view.y -= (y - y0) / this.view.scale;
    this.zoom(span / span0, x, y);
  }

  onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return; // the plain wheel scrolls the page
    event.preventDefault();
    this.zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100), ...this.pointer(event));
  }

  onKey(event) {
    const node = this.selected;
    const column = this.order.filter((other) => this.nodes.depth[other] === this.nodes.depth[node]);
    const go = (next) => () => this.reveal(next >= 0 ? next : node);
    const action = {
      ArrowLeft: go(this.nodes.parent[node]),
      ArrowRight: go(this.children(node)[0]),
      ArrowUp: go(column[column.indexOf(node) - 1]),
      ArrowDown: go(column[column.indexOf(node) + 1]),
      Enter: () => (this.y.has(node) ? this.toggle(node) : this.reveal(node)),
      "+": () => this.zoomOnSelected(1.4),
      "-": () => this.zoomOnSelected(1 / 1.4),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
