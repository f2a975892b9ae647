// Shaping a split of an ordered input. A cut is {at, text}: its place on the axis, and what was typed, if anything.

const GRIP = 9; // pixels on either side of a cut that take hold of it

class CutsShaper {
  constructor(profile, draft, onChange) {
    Object.assign(this, { profile, draft, onChange, rates: [] });
    [this.plot, this.marks, this.handles] = [shape("g", { role: "img" }), shape("g", { class: "marks" }), shape("g")];
    this.svg = shape("svg", { class: "profile" }, this.plot, this.marks, this.handles);
    this.svg.onpointerdown = (event) => this.press(event);
    this.svg.ondblclick = (event) => this.near(this.pixel(event)) || this.add(this.pixel(event));
    this.fields = div("controls cuts");
    this.key = element("ul", { class: "key" });
    fillKey(this.key, [["var(--bar)", "rows"], ["var(--rate)", profile.rateName], ["var(--accent)", "by branch"]]);
    this.part = div("shaper", div("chart", this.svg), this.fields);
    new ResizeObserver(() => this.svg.clientWidth && this.drawChart()).observe(this.svg);
  }

  get size() {
    return this.draft.cuts.length + 1;
  }

  draw() {
    this.drawFields();
    this.drawChart();
  }

  drawChart() {
    const { width, height } = this.svg.getBoundingClientRect();
    this.scale = drawProfile(this.plot, this.profile, width, height);
    const handle = (cut, i) => shape(
      "g", { class: "cut", tabindex: 0, role: "slider", "aria-label": `Cut ${i + 1}`, "data-key": `cut ${i}`, onkeydown: (event) => this.onKey(event, cut) },
      shape("rect", { class: "reach", x: -GRIP, width: 2 * GRIP, height: this.scale.bottom }),
      shape("path", { d: `M0 18V${this.scale.bottom}` }),
      shape("rect", { class: "grip", x: -7, y: 2, width: 14, height: 18, rx: 4 }),
      shape("path", { class: "ridges", d: "M-2 7v8M2 7v8" }),
    );
    refill(this.handles, this.draft.cuts.map(handle));
    this.place();
  }

  drawFields() {
    const { cuts } = this.draft;
    const field = (cut, i) => span(
      "field",
      typed(cut.text ?? cut.shown ?? "", { "aria-label": `Value of cut ${i + 1}`, "data-key": `value ${i}`, oninput: (event) => this.type(cut, event.target.value) }),
      button("×", () => this.remove(cut), { "aria-label": `Remove cut ${i + 1}`, "data-key": `remove ${i}` }),
    );
    const add = button("Add a branch", () => this.add(), { "data-key": "add", disabled: !this.profile.bins.length && "" });
    refill(this.fields, span("caption", ["No cut", "Cut at"][cuts.length] ?? "Cuts at"), cuts.map(field), add);
  }

  place() {
    const { x, y, ticks, left, right, top, bottom } = this.scale;
    const pixels = this.draft.cuts.map((cut) => (this.profile.bins.length ? x(cut.at) : left));
    this.draft.cuts.forEach((cut, i) => {
      const attributes = { transform: `translate(${pixels[i]})`, "aria-valuenow": cut.at, "aria-valuetext": cut.shown ?? cut.text ?? "" };
      filled(this.handles.children[i], attributes, []);
    });
    const bounds = [left, ...pixels.toSorted((a, b) => a - b), right];
    this.marks.replaceChildren(...indices(this.size).flatMap((i) => {
      const [from, to, rate] = [bounds[i], bounds[i + 1], this.rates[i] ?? null];
      const isOnAxis = rate !== null && rate >= ticks[0] && rate <= ticks.at(-1);
      return [
        shape("rect", { class: i % 2 ? "band" : "band clear", x: from, y: top, width: to - from, height: bottom - top }),
        shape("path", { class: "level", d: isOnAxis ? `M${from} ${y(rate)}H${to}` : "" }),
        shape("text", { x: (from + to) / 2, y: 15 }, to - from > 3 * GRIP ? String(i + 1) : ""),
      ];
    }));
  }

  /** Python has read the cuts that were sent, and knows where the typed ones lie and how the dragged ones are written. */
  previewed(preview, isCurrent) {
    this.rates = preview.branches.map((branch) => branch.rate);
    if (preview.cuts.length !== this.draft.cuts.length) return;
    this.draft.cuts.forEach((cut, i) => {
      if (isCurrent) cut.at = preview.cuts[i].at;
      cut.shown = preview.cuts[i].text;
      if (cut.text === null) this.fields.querySelectorAll("input")[i].value = cut.shown;
    });
    this.place();
  }

  pixel(event) {
    return event.clientX - this.svg.getBoundingClientRect().left;
  }

  near(pixel, reach = GRIP) {
    const distance = (cut) => Math.abs(this.scale.x(cut.at) - pixel);
    return this.draft.cuts.filter((cut) => distance(cut) <= reach).sort((a, b) => distance(a) - distance(b))[0];
  }

  press(event) {
    const cut = !event.button && this.near(this.pixel(event));
    if (!cut) return;
    const offset = this.scale.x(cut.at) - this.pixel(event);
    follow(this.svg, event, (move) => this.move(cut, this.roundest(this.pixel(move) + offset)));
  }

  /** The roundest value within `slack` pixels. */
  roundest(pixel, slack = 1.5) {
    if (this.profile.isDiscrete) return this.scale.value(pixel);
    const [low, middle, high] = [-slack, 0, slack].map((offset) => this.scale.value(pixel + offset));
    const largest = Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) || 1));
    const powers = indices(16).flatMap((i) => [10 ** (largest - i), 10 ** (largest - i) / 2]);
    const steps = this.profile.steps ?? (this.profile.isWhole ? [...powers.filter((step) => step >= 1), 1] : powers);
    const rounded = steps.map((step) => Number((Math.round(middle / step) * step).toPrecision(15)));
    return rounded.find((value) => low <= value && value <= high) ?? rounded.at(-1);
  }

  /** Whether a cut there would leave some of the axis on both sides, between these neighbours. */
  fits(at, below = -Infinity, above = Infinity) {
    const { edges } = this.profile;
    return at > Math.max(below, edges[0]) && at < Math.min(above, edges.at(-1));
  }

  move(cut, at) {
    const others = this.draft.cuts.filter((other) => other !== cut).map((other) => other.at);
    const [below, above] = [Math.max(...others.filter((other) => other < cut.at)), Math.min(...others.filter((other) => other > cut.at))];
    if (at === cut.at || !this.fits(at, below, above)) return;
    Object.assign(cut, { at, text: null });
    this.place();
    this.onChange();
  }

  /** Move to the first round value that is at least this many pixels away. */
  nudge(cut, pixels) {
    const [{ x, left, right }, sign] = [this.scale, Math.sign(pixels)];
    for (let pixel = x(cut.at) + pixels; pixel >= left && pixel <= right; pixel += sign) {
      const at = this.roundest(pixel, 3);
      if (Math.sign(at - cut.at) === sign) return this.move(cut, at);
    }
  }

  onKey(event, cut) {
    const pixels = event.shiftKey ? 40 : 4;
    const [down, up, remove] = [() => this.nudge(cut, -pixels), () => this.nudge(cut, pixels), () => this.remove(cut)];
    actOnKey(event, { ArrowLeft: down, ArrowDown: down, ArrowRight: up, ArrowUp: up, Delete: remove, Backspace: remove, "+": () => this.add() });
  }

  type(cut, text) {
    cut.text = text;
    this.onChange();
  }

  /** Cut at a pixel or, failing that, in the middle of the widest range that has room. */
  add(pixel) {
    const { cuts } = this.draft;
    const bounds = [this.scale.left, ...cuts.map((cut) => this.scale.x(cut.at)).sort((a, b) => a - b), this.scale.right];
    const width = (i) => bounds[i + 1] - bounds[i];
    const middles = indices(this.size).sort((a, b) => width(b) - width(a)).map((i) => this.roundest(bounds[i] + width(i) / 2, width(i) / 8));
    const at = (pixel ? [this.roundest(pixel)] : middles).find((at) => this.fits(at) && cuts.every((cut) => cut.at !== at));
    if (at === undefined) return;
    const i = cuts.filter((cut) => cut.at < at).length;
    cuts.splice(i, 0, { at, text: null });
    this.changed((branch) => (branch > i ? branch + 1 : branch));
    focusKey(this.handles, `cut ${i}`);
  }

  remove(cut) {
    const i = this.draft.cuts.indexOf(cut);
    this.draft.cuts.splice(i, 1);
    this.changed((branch) => (branch > i ? branch - 1 : branch));
    focusKey(this.part, this.draft.cuts.length ? `cut ${Math.max(i - 1, 0)}` : "add");
  }

  changed(renumber) {
    this.rates = [];
    this.draw();
    this.onChange(renumber);
  }
}
