// The inputs of the selected node, best first.

const INPUTS_LISTED = 100; // the others are reached by their names

class Ranking {
  constructor(onChoose, onEnter, onClass) {
    Object.assign(this, { onChoose, onClass, inputs: [], chosen: null });
    this.list = element("ul", { role: "listbox", tabindex: 0, "aria-label": "Inputs, best first" });
    this.list.onkeydown = (event) => actOnKey(event, {
      ArrowUp: () => this.step(-1),
      ArrowDown: () => this.step(1),
      Home: () => this.step(-Infinity),
      End: () => this.step(Infinity),
      Enter: onEnter,
    });
    this.find = element("input", { type: "search", placeholder: "Find an input", "aria-label": "Find an input", oninput: () => this.draw() });
    [this.heading, this.classes] = [element("h3", {}, "Inputs"), div("classes")];
    this.part = element("section", { class: "ranking" }, div("toolbar", this.heading, this.find), this.classes, this.list);
  }

  show({ inputs, rankedBy, classes, shownClass }, chosen) {
    Object.assign(this, { inputs, chosen, span: sharedSpan(inputs) });
    this.heading.textContent = `Inputs by ${rankedBy}`;
    const choice = menu(classes.map((name, k) => [k, name]), shownClass, this.onClass, { "data-key": "class" });
    refill(this.classes, classes.length > 2 ? labelled("Show the rate of", choice) : []);
    this.draw();
  }

  draw() {
    const query = this.find.value.toLowerCase();
    const found = this.inputs.filter((input) => input.name.toLowerCase().includes(query));
    this.listed = found.filter((input, rank) => rank < INPUTS_LISTED || input.input === this.chosen);
    const more = found.length - this.listed.length;
    const rest = more ? `and ${count(more)} more: find them by name` : found.length ? "" : "No input has that name";
    this.list.replaceChildren(...this.listed.map((input) => this.item(input)), element("li", { class: "caption", role: "none" }, rest));
    this.mark();
  }

  item(input) {
    return element(
      "li", { role: "option", id: `input-${input.input}`, title: `${input.name}\n${input.rule}`, onclick: () => this.choose(input.input) },
      div("about",
        div("line", span("name", input.name), input.isInForce ? span("tag", "in use") : "", span("figure", input.worth)),
        div("worth", element("i", { style: `width:${100 * input.share}%` }))),
      sparkline(input, this.span),
    );
  }

  mark() {
    this.listed.forEach(({ input }, i) => this.list.children[i].setAttribute("aria-selected", input === this.chosen));
    this.list.setAttribute("aria-activedescendant", `input-${this.chosen}`);
    const item = this.list.querySelector("[aria-selected=true]");
    // Not scrollIntoView, which would scroll a notebook too.
    if (item) this.list.scrollTop = clamp(this.list.scrollTop, item.offsetTop + item.offsetHeight - this.list.clientHeight, item.offsetTop);
  }

  step(by) {
    const at = this.listed.findIndex(({ input }) => input === this.chosen);
    if (this.listed.length) this.choose(this.listed[clamp(at + by, 0, this.listed.length - 1)].input);
  }

  choose(input) {
    this.chosen = input;
    this.mark();
    this.onChoose(input);
  }
}
