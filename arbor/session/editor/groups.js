// Shaping a split of a nominal input. `draft.placed` has the branch of each level by its position, or -1.

const LEVELS_LISTED = 60; // in a branch; the others are reached by their names

class GroupsShaper {
  constructor(profile, draft, onChange) {
    Object.assign(this, { profile, draft, onChange, query: "", current: null });
    this.span = rateSpan(profile.bins);
    this.columns = div("groups");
    const oninput = (event) => {
      this.query = event.target.value.toLowerCase();
      this.draw();
    };
    const find = element("input", { type: "search", placeholder: "Find levels", "aria-label": "Find levels", oninput });
    const add = button("Add a branch", () => this.add());
    this.key = element("ul", { class: "key" });
    fillKey(this.key, [["var(--rate)", profile.rateName]]);
    this.part = div("shaper", this.columns, div("controls", add, find));
  }

  get size() {
    return this.draft.size;
  }

  draw() {
    this.found = this.profile.bins.filter((bin) => bin.label.toLowerCase().includes(this.query));
    const scrolled = [...this.columns.querySelectorAll("ul")].map((list) => list.scrollTop);
    const focused = this.columns.contains(this.columns.getRootNode().activeElement);
    this.columns.replaceChildren(...indices(this.size).map((branch) => this.column(branch)));
    this.columns.querySelectorAll("ul").forEach((list, branch) => (list.scrollTop = scrolled[branch] ?? 0));
    if (focused) focusKey(this.columns, `level ${this.current?.level}`);
  }

  previewed() {}

  column(branch) {
    const own = this.found.filter((bin) => this.draft.placed[bin.level] === branch);
    const largest = new Set(own.toSorted((a, b) => b.rows - a.rows).slice(0, LEVELS_LISTED));
    const listed = own.filter((bin) => largest.has(bin) || bin === this.current);
    const entry = listed.includes(this.current) ? this.current : listed[0];
    const more = own.length - listed.length;
    const gather = button(`Move ${count(this.found.length - own.length)} here`, () => this.move(this.found, branch));
    const remove = button("×", () => this.remove(branch), { class: "bare", "aria-label": `Remove branch ${branch + 1}` });
    const size = span("caption", `${count(own.length)} ${own.length === 1 ? "level" : "levels"}${this.query && " found"}`);
    return element(
      "div", { class: "group", "data-branch": branch },
      div("controls", badge(branch), size, this.query && own.length < this.found.length ? gather : "", this.size > 1 ? remove : ""),
      element("ul", { role: "listbox", "aria-label": `Levels of branch ${branch + 1}` }, listed.map((bin) => this.item(bin, branch, bin === entry))),
      more || !(own.length || this.query) ? element("p", { class: "caption" }, more ? `and ${count(more)} smaller: find them by name` : "Drag levels here") : "",
    );
  }

  item(bin, branch, isEntry) {
    const [low, high] = this.span;
    const place = clamp((bin.rate - low) / (high - low || 1), 0, 1);
    const item = element(
      "li", { role: "option", tabindex: isEntry ? 0 : -1, title: bin.text, "data-key": `level ${bin.level}` },
      span("name", bin.label),
      span("caption size", bin.rowsText),
      span("gauge", element("b", { style: `left:${100 * place}%` })),
      span("figure", bin.rateText),
    );
    const to = (other) => () => other >= 0 && other < this.size && this.move([bin], other);
    item.onfocus = () => (this.current = bin);
    item.onpointerdown = (event) => event.button || this.drag(event, item, bin);
    item.onkeydown = (event) => actOnKey(event, {
      ...Object.fromEntries(indices(9).map((other) => [other + 1, to(other)])),
      ArrowLeft: to(branch - 1),
      ArrowRight: to(branch + 1),
      ArrowUp: () => item.previousSibling?.focus(),
      ArrowDown: () => item.nextSibling?.focus(),
      "+": () => this.add(bin),
    });
    return item;
  }

  drag(press, item, bin) {
    const ghost = div("ghost", bin.label);
    const under = (event) => item.getRootNode().elementFromPoint(event.clientX, event.clientY)?.closest(".group");
    const mark = (target) => [...this.columns.children].forEach((column) => column.classList.toggle("target", column === target));
    const onMove = (event) => {
      const { left, top } = this.part.getBoundingClientRect();
      ghost.style.translate = `${event.clientX - left + 8}px ${event.clientY - top - 10}px`;
      this.part.append(ghost);
      mark(under(event));
    };
    follow(item, press, onMove, (event) => {
      ghost.remove();
      mark(null);
      const branch = Number(event.type === "pointerup" ? under(event)?.dataset.branch : NaN);
      if (branch >= 0 && branch !== this.draft.placed[bin.level]) this.move([bin], branch);
    });
  }

  move(bins, branch) {
    for (const bin of bins) this.draft.placed[bin.level] = branch;
    this.draw();
    this.onChange();
  }

  add(...bins) {
    this.move(bins, this.draft.size++);
  }

  /** Its levels join the branch before it or, from the first, the next. */
  remove(gone) {
    const renumber = (branch) => (branch >= Math.max(gone, 1) ? branch - 1 : branch);
    Object.assign(this.draft, { placed: this.draft.placed.map(renumber), size: this.size - 1 });
    this.draw();
    this.onChange(renumber);
  }
}
