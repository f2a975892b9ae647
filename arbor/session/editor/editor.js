// The parts of the editor, tied together. controller.py answers its requests.

const PATIENCE = 300; // ms before a request is shown as work that can be cancelled

class Editor {
  constructor(transport) {
    Object.assign(this, { transport, view: null, node: null, input: null, shownClass: null, drafts: new Map(), isStepping: false, working: new Set() });
    this.link = new Link(transport, (isConnected) => (this.gone.hidden = isConnected), (isActive) => (this.part.ariaBusy = String(isActive)));
    this.ranking = new Ranking((input) => this.showInput(input), () => this.shown.then(() => this.designer.focus()), (k) => {
      this.shownClass = k;
      this.showNode();
    });
    this.designer = new Designer({
      preview: (draft) => this.ask({ do: "preview", ...this.subject(), draft }, "preview"),
      keep: (draft) => this.drafts.set(this.draftKey(), draft),
      apply: (draft) => this.step({ do: "split", ...this.subject(), draft }, "Splitting", this.draftKey()),
    });
    this.build();
  }

  build() {
    const act = (text, title, onclick, more) => button(text, onclick, { title, ...more });
    this.buttons = {
      undo: act("Undo", "Ctrl Z", () => this.step({ do: "undo" }, "Undoing")),
      redo: act("Redo", "Ctrl Shift Z", () => this.step({ do: "redo" }, "Redoing")),
      grow: act("Grow…", "Grow below this node (G)", () => this.askToGrow()),
      optimize: act("Optimise…", "Search for the best splits below this node (O)", () => this.askToOptimize()),
      prune: act("Prune", "Delete what lies below this node (P)", () => this.step({ do: "prune", node: this.node }, "Pruning")),
      merge: act("Merge…", "Join this branch to a sibling (M)", () => this.askToMerge()),
      lock: act("Lock", "Keep this split through pruning and optimising (L)", () => this.step({ do: this.isLocked ? "unlock" : "lock", node: this.node }, "Locking")),
      best: act("Prune to best", "Select the subtree that does best on validation rows, or else in cross-validation", () => this.step({ do: "best" }, "Judging the subtrees")),
      save: act("Save", "Ctrl S", () => this.save(), { class: "primary" }),
      keys: act("Keys", "?", () => showKeys(this.sheet)),
    };
    const { undo, redo, grow, optimize, prune, merge, lock, best, save, keys } = this.buttons;
    const takeAway = button("Take away…", () => showTakeaways(this.sheet, this.view.dialects, (what) => this.ask({ do: "take", ...what }, "take", "Writing")));
    [this.title, this.headline, this.key] = [element("h1"), element("dl", { class: "headline" }), element("ul", { class: "key" })];
    [this.about, this.message] = [element("div", { class: "about-node", "aria-live": "polite" }), element("div", { class: "message", role: "status" })];
    this.gone = element("p", { class: "notice", role: "alert", hidden: "" }, "The editor has lost its connection to Python, and can change nothing until that is back. ");
    this.rescue = button("Download the script of your steps", () => download(this.view.script), { hidden: "" });
    this.gone.append(this.rescue);
    this.scores = div("scores");
    this.activity = span("activity");
    this.busy = element("div", { class: "busy", role: "status", hidden: "" }, this.activity, button("Cancel", () => this.transport.cancel()));
    this.svg = shape("svg", { class: "canvas", preserveAspectRatio: "none", tabindex: 0, role: "application", "aria-label": "The tree. Arrow keys move between nodes, and ? lists all keys." });
    const zoom = (text, name, factor) => button(text, () => this.tree.zoom(factor), { "aria-label": name });
    const viewing = [button("Unfold all", () => this.tree.unfoldAll()), button("Fold", () => this.tree.overview()), zoom("−", "Zoom out", 1 / 1.4), zoom("+", "Zoom in", 1.4), button("Fit", () => this.tree.fit())];
    this.body = div(
      "body",
      element("header", {}, this.title, this.headline, this.scores, div("controls", undo, redo, keys, takeAway, save)),
      element("section", { class: "tree" }, div("toolbar", this.key, div("controls", best, viewing)), div("chart", this.svg), this.message),
      div("side", element("section", { class: "node" }, this.about, div("controls", grow, optimize, prune, merge, lock)), this.ranking.part),
      this.designer.part,
    );
    this.body.inert = true;
    this.sheet = new Sheet(this.body);
    this.part = element("div", { class: "editor", tabindex: -1, onkeydown: (event) => this.onKey(event) }, this.gone, this.body, this.sheet.part, this.busy);
  }

  subject() {
    return { node: this.node, input: this.input, shownClass: this.shownClass };
  }

  draftKey() {
    return `${this.node} ${this.input}`;
  }

  /** Each request says where the user is, which Python hands to the next page that opens. */
  async ask(message, topic, activity = "Working") {
    const place = this.view && { ...this.subject(), draft: this.drafts.get(this.draftKey()) ?? null };
    const work = { activity };
    const timer = setTimeout(() => this.showWork(this.working.add(work)), PATIENCE);
    const reply = await this.link.ask({ ...message, place }, topic);
    clearTimeout(timer);
    this.showWork(this.working.delete(work));
    return reply;
  }

  showWork() {
    const [oldest] = this.working;
    this.busy.hidden = !oldest;
    this.activity.textContent = oldest ? `${oldest.activity}…` : "";
  }

  say(text, isFault = false) {
    this.message.classList.toggle("fault", isFault);
    this.message.replaceChildren(...(text ? [span("", text), button("×", () => this.say(""), { class: "bare", "aria-label": "Dismiss" })] : []));
  }

  async refresh() {
    const reply = await this.ask({ do: "view" }, "view");
    if (!reply || reply.isGone) return;
    if (reply.error) return this.say(reply.error, true);
    if (reply.view.version !== this.view?.version) this.say("");
    this.show(reply.view, reply.place);
  }

  show(view, place) {
    if (!this.view) {
      const fetchCards = async (ids) => (await this.ask({ do: "cards", ids, version: this.view.version })).cards;
      this.tree = new TreeView(this.svg, view.sizes, (node) => this.view.nodes.id[node] !== this.node && this.select(node), fetchCards);
      if (place) Object.assign(this, { node: place.node, input: place.input, shownClass: place.shownClass });
      if (place?.draft) this.drafts.set(this.draftKey(), place.draft);
      this.body.inert = false;
    }
    const isNew = view.version !== this.view?.version;
    this.view = view;
    this.rescue.hidden = !view.script;
    this.title.textContent = this.title.title = view.title;
    fillHeadline(this.headline, view.headline);
    this.scores.replaceChildren(table(view.scores[0], view.scores.slice(1)));
    fillKey(this.key, view.key);
    if (isNew) this.tree.show(view.nodes, view.cards, this.node);
    this.select(this.tree.selected);
  }

  select(position) {
    const { id, parent, nChildren, locked } = this.view.nodes;
    if (id[position] !== this.node) Object.assign(this, { node: id[position], input: null });
    this.isLocked = locked.includes(position);
    this.siblings = position ? this.tree.children(parent[position]).filter((other) => other !== position).map((other) => id[other]) : [];
    const isSplit = nChildren[position] > 0;
    const able = { undo: this.view.canUndo, redo: this.view.canRedo, prune: isSplit, lock: isSplit, merge: this.siblings.length > 1, best: id.length > 1 };
    for (const [name, isAble] of Object.entries(able)) enable(this.buttons[name], isAble, this.svg);
    this.buttons.lock.textContent = this.isLocked ? "Unlock" : "Lock";
    this.shown = this.showNode();
  }

  /** Until the new node's parts come, the old ones cannot be acted on. */
  async showNode() {
    const turn = this.beginTurn();
    this.ranking.part.classList.add("outdated");
    const reply = await this.ask({ do: "node", ...this.subject() }, "node", "Ranking the inputs");
    if (!reply || turn !== this.turn) return;
    this.ranking.part.classList.remove("outdated");
    this.details = reply.error ? null : reply;
    if (reply.error) return this.endTurn(reply.error);
    this.about.replaceChildren(
      element("h2", {}, `Node ${this.node}`, element("small", {}, reply.summary)),
      element("ul", { class: "path" }, reply.path.map((test) => element("li", {}, test))),
    );
    const input = this.input ?? (reply.inputs.find((one) => one.isInForce) ?? reply.inputs[0])?.input;
    this.ranking.show(reply, input);
    return reply.inputs.length ? this.showInput(input) : this.endTurn(reply.why);
  }

  showInput(input) {
    this.input = input;
    if (this.ranking.part.classList.contains("outdated")) return this.shown;
    const turn = this.beginTurn();
    return (this.shown = this.ask({ do: "input", ...this.subject() }, "input").then((reply) => {
      if (!reply || turn !== this.turn) return;
      this.endTurn(reply.error);
      if (!reply.error) this.designer.show(reply, this.drafts.get(this.draftKey()));
    }));
  }

  beginTurn() {
    this.designer.hold(true);
    return (this.turn = {});
  }

  endTurn(fault) {
    this.designer.hold(false);
    if (fault) this.designer.say(fault, () => this.showNode());
  }

  /** A step names the view that it was chosen in, and is refused if the tree has changed since. */
  async step(message, activity, appliedDraft) {
    if (this.isStepping) return;
    this.isStepping = true;
    const reply = await this.ask({ ...message, version: this.view.version }, null, activity);
    this.isStepping = false;
    this.say(reply.isGone ? "" : (reply.error ?? reply.message), Boolean(reply.error));
    if (!reply.error) this.drafts.delete(appliedDraft);
    if (reply.view) this.show(reply.view);
  }

  async save() {
    const reply = await this.ask({ do: "save" }, null, "Saving");
    if (reply.text) download(reply);
    this.say(reply.error ?? reply.message, Boolean(reply.error));
  }

  askToGrow() {
    const [node, levels, rows] = [this.node, typed("1", { placeholder: "No limit" }), typed("", { placeholder: "As before" })];
    const fields = [labelled("Depth to add", levels), labelled("Fewest rows in a leaf", rows)];
    const grow = () => this.step({ do: "grow", node, levels: levels.value, rows: rows.value }, "Growing");
    this.sheet.ask(`Grow below node ${node}`, "Each leaf there gets its best split. A leaf size that you give holds from now on.", fields, "Grow", grow);
  }

  askToOptimize() {
    const USUAL_LEAVES = 8;
    const [node, present] = [this.node, this.tree.leavesBelow[this.tree.selected]];
    const leaves = typed(String(present > 1 ? Math.min(present, 2 * USUAL_LEAVES) : USUAL_LEAVES));
    const optimize = () => this.step({ do: "optimize", node, leaves: leaves.value }, "Optimising");
    const explanation = "The splits there, except the locked ones, give way to those that together fit the training rows best.";
    this.sheet.ask(`Optimise below node ${node}`, explanation, [labelled("Most leaves below it", leaves)], "Optimise", optimize);
  }

  async askToMerge() {
    await this.shown;
    if (!this.details) return;
    const [node, other] = [this.node, menu(this.details.siblings)];
    const merge = () => this.step({ do: "merge", nodes: [node, other.chosen] }, "Merging");
    this.sheet.ask(`Merge node ${node}`, "The two branches become one.", [labelled("With", other)], "Merge", merge);
  }

  onKey(event) {
    if (event.key === "Escape") return this.sheet.isOpen ? this.sheet.close() : this.busy.hidden ? this.say("") : this.transport.cancel();
    if (this.sheet.isOpen || !this.view || event.altKey) return;
    const [key, isTyping] = [event.key.toLowerCase(), event.target.matches("input, select")];
    const press = (name) => name && (() => this.buttons[name].click());
    const action = event.ctrlKey || event.metaKey
      ? press(key === "s" ? "save" : !event.target.matches("input") && { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key])
      : !isTyping && (press({ g: "grow", o: "optimize", p: "prune", m: "merge", l: "lock", "?": "keys" }[key]) ??
        { t: () => this.svg.focus(), i: () => this.ranking.list.focus(), d: () => this.shown.then(() => this.designer.focus()) }[key]);
    if (!action) return;
    event.preventDefault();
    action();
  }

  resized() {
    this.tree?.settle();
  }
}
