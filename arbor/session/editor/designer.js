// A split in the making: its cuts or groups, its strays, and the figures that it would have. drafts.py reads the draft.

class Designer {
  /** `preview(draft)` resolves to Python's reply; `apply(draft)` makes the step; `keep(draft)` notes a changed one. */
  constructor(hooks) {
    Object.assign(this, { hooks, shaper: null, edition: 0 });
    this.part = element("section", { class: "designer", tabindex: -1, "aria-label": "The split" });
    this.part.onkeydown = (event) => event.target.matches("button, select, [type=search]") || actOnKey(event, { Enter: () => this.apply() });
  }

  say(text, retry) {
    this.shaper = null;
    refill(this.part, div("empty", element("p", {}, text), button("Try again", retry)));
  }

  /** While it is held, what it shows belongs to another node or input, and must change nothing. */
  hold(isHeld) {
    this.isHeld = isHeld;
    this.part.classList.toggle("outdated", isHeld);
  }

  /** `kept` is a draft that was changed earlier and not applied. */
  show(profile, kept) {
    this.profile = profile;
    this.isChanged = Boolean(kept);
    this.draft = kept ?? structuredClone(profile.draft);
    const Shaper = this.draft.cuts ? CutsShaper : GroupsShaper;
    this.shaper = new Shaper(profile, this.draft, (renumber) => this.changed(renumber));
    [this.state, this.strays, this.figures, this.fault] = [span("caption"), div("strays"), div("figures"), element("p", { class: "fault", role: "status" })];
    this.reset = button("Reset", () => this.startOver(), { "data-key": "reset" });
    this.applying = button(profile.isLeaf ? "Split" : "Replace the split", () => this.apply(), { class: "primary", "data-key": "apply" });
    const active = this.part.getRootNode().activeElement;
    const key = this.part.contains(active) ? active.dataset.key : null;
    this.part.replaceChildren(
      div("title", element("h2", { title: profile.name }, profile.name), this.state, this.shaper.key),
      this.shaper.part,
      div("outcome", this.strays, this.fault, this.figures),
      div("controls verbs", this.reset, this.applying),
    );
    this.shaper.draw();
    this.showStrays();
    if (key !== null) focusKey(this.part, key);
    return this.preview();
  }

  focus() {
    (this.part.querySelector('[tabindex="0"]') ?? this.part.querySelector(".shaper button:enabled") ?? this.part).focus();
  }

  startOver() {
    if (this.isHeld) return;
    this.hooks.keep(null);
    this.show(this.profile, null);
  }

  /** `renumber` gives the new number of each branch, if some were added or removed. */
  changed(renumber = (branch) => branch) {
    if (this.isHeld) return;
    const moved = (place) => (Number.isInteger(place) && place >= 0 ? renumber(place) : place);
    this.draft.strays = this.draft.strays.map(moved);
    this.isChanged = true;
    this.hooks.keep(this.draft);
    this.showStrays();
    this.preview();
  }

  /** The first stray is the missing value, and the others are special codes. Stray i's own branch is called -1 - i. */
  showStrays() {
    const [{ strays }, places] = [this.profile, this.draft.strays];
    const choice = (stray, i) => {
      const shared = indices(strays.length).filter((k) => k && k !== i && (places[k] === -1 - k || places[i] === -1 - k));
      const options = [
        [null, "Automatic"],
        ...indices(this.shaper.size).map((branch) => [branch, `Branch ${branch + 1}`]),
        [-1 - i, "Own branch"],
        ...shared.map((k) => [-1 - k, `With ${strays[k].label}`]),
        ...(i && places[i] !== "distribute" ? [] : [["distribute", "All, in proportion"]]),
      ];
      const choose = (place) => {
        this.draft.strays[i] = place;
        this.changed();
      };
      const name = i ? `Code ${stray.label}` : "Missing";
      const select = menu(options, places[i], choose, { "aria-label": name, "data-key": `stray ${i}` });
      return element("label", { title: stray.text }, element("span", {}, name, " ", span("caption", stray.rowsText)), select);
    };
    refill(this.strays, strays.map(choice));
  }

  async preview() {
    const [edition, shaper] = [++this.edition, this.shaper];
    const { isInForce, origin } = this.profile;
    this.state.textContent = this.isChanged ? "Changed, and not yet applied" : origin;
    this.state.title = this.state.textContent;
    this.state.classList.toggle("warning", this.isChanged);
    enable(this.reset, this.isChanged, this.part);
    enable(this.applying, !isInForce || this.isChanged, this.part);
    const reply = await this.hooks.preview(structuredClone(this.draft));
    if (!reply || this.isHeld || shaper !== this.shaper) return;
    this.fault.textContent = reply.error ?? "";
    this.figures.classList.toggle("outdated", Boolean(reply.error));
    if (reply.error) return;
    shaper.previewed(reply, edition === this.edition);
    this.showFigures(reply);
  }

  showFigures({ branches, samples, header, gains, note }) {
    const part = ([colour, share, title]) => element("i", { title, style: `width:${100 * share}%;background:${colour}` });
    const name = ({ test, shortTest, mix }, i) =>
      div("branch", badge(i), div("about", element("span", { class: "test", title: test }, shortTest), div("mix", mix.map(part))));
    const list = table(["Branch", ...header], branches.map((branch, i) => [name(branch, i), ...branch.cells]));
    const over = (text) => element("th", { colspan: header.length / samples.length, class: "sample" }, text);
    list.tHead.prepend(element("tr", { class: "samples" }, element("th"), samples.map(over)));
    const totals = ([title, ...texts]) => element("tr", {}, element("td", { class: "words" }, title), texts.map((text) => element("td", { colspan: header.length / samples.length }, text)));
    list.append(element("tfoot", {}, gains.map(totals)));
    this.figures.replaceChildren(list, element("p", { class: "caption" }, note));
  }

  apply() {
    if (this.shaper && !this.isHeld && !this.applying.disabled) this.hooks.apply(structuredClone(this.draft));
  }
}
