// The report's canvas, for a tree that changes, and whose cards are fetched as they come into view.

const USUAL_CARD_HEIGHT = 54;

class TreeView extends Canvas {
  /** `fetchCards` resolves to the height and markup of some nodes by id, or to nothing. */
  constructor(svg, sizes, onSelect, fetchCards) {
    super(svg, null, sizes, onSelect);
    Object.assign(this, { fetchCards, open: new Set(), wanted: new Set(), isFetching: false });
  }

  /** Show a new state of the tree. Folds and the selection follow ids; a node that is gone yields to its ancestor. */
  show(nodes, cards, selectedId) {
    const before = this.nodes;
    const positions = new Map(nodes.id.map((id, node) => [id, node]));
    const moved = (node) => positions.get(before.id[node]);
    const path = before ? this.path(this.selected).map(moved) : [0, positions.get(selectedId)];
    const wasSplit = new Set(before?.id.filter((_, node) => before.nChildren[node]));
    this.open = new Set([...this.open].map(moved).filter((node) => node !== undefined));
    this.nodes = { ...nodes, height: nodes.id.map(() => USUAL_CARD_HEIGHT), card: [] };
    Object.assign(this, { positions, selected: path.findLast((node) => node !== undefined) });
    // An old card stands in until its successor comes, so that nothing flickers.
    this.standIns = new Map();
    before?.card.forEach((card, node) => {
      if (moved(node) === undefined) return;
      this.standIns.set(moved(node), card);
      this.nodes.height[moved(node)] = before.height[node];
    });
    this.take(cards);
    this.countLeaves(nodes.nChildren.map((n) => n > 0));
    for (const ancestor of this.path(this.selected).slice(0, -1)) this.open.add(ancestor);
    const isShown = (node) => node === 0 || (this.open.has(nodes.parent[node]) && isShown(nodes.parent[node]));
    const newlySplit = [...nodes.id.keys()].filter((node) => this.isSplit[node] && !wasSplit.has(nodes.id[node]));
    if (!before) this.unfoldBelow(0);
    else for (const node of newlySplit.filter(isShown)) this.unfoldBelow(node);
    this.settle();
  }

  /** The whole tree if it is readable so, or else the selected node and its branches. */
  settle() {
    this.arrange();
    if (this.fittingScale() >= READABLE_SCALE) return this.fit();
    this.view.scale = READABLE_SCALE;
    const [[across, down], { top, bottom, right }] = [this.reach(), this.bounds];
    const inside = (centre, low, high) => (low < high ? clamp(centre, low, high) : (low + high) / 2);
    this.view.x = inside(this.x(this.selected) + this.sizes.column, across - 4, right - across);
    this.view.y = inside(this.view.y, top + down - 4, bottom - down + 4);
    for (const node of [...this.children(this.selected), this.selected]) if (this.y.has(node)) this.bringIntoView(node);
    this.draw();
  }

  take(cards) {
    for (const [id, height, card] of cards) {
      this.nodes.height[this.positions.get(id)] = height;
      this.nodes.card[this.positions.get(id)] = card;
    }
  }

  card(node) {
    if (!this.nodes.card[node]) this.wanted.add(this.nodes.id[node]);
    const lock = `<g class="lock" transform="translate(${this.sizes.width - 34} -7)"><title>Locked</title>
      <circle cx="7" cy="7" r="8"/><path d="M4 6.500h6v4h-6zM5.200 6.500v-1.500a1.800 1.800 0 0 1 3.600 0v1.500"/></g>`;
    return (this.nodes.card[node] ?? this.standIns.get(node) ?? "") + (this.nodes.locked.includes(node) ? lock : "");
  }

  draw() {
    if (!this.svg.clientWidth || !this.svg.clientHeight) return;
    this.wanted.clear();
    super.draw();
    if (this.wanted.size && !this.isFetching) this.fetchWanted();
  }

  async fetchWanted() {
    const nodes = this.nodes;
    this.isFetching = true;
    const cards = await this.fetchCards([...this.wanted]);
    this.isFetching = false;
    if (nodes === this.nodes) {
      if (!cards) return;
      this.take(cards);
      const still = this.nearest(0, 0);
      const before = this.y.get(still);
      this.arrange();
      this.view.y += this.y.get(still) - before;
    }
    this.draw();
  }
}
