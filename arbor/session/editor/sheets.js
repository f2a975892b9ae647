// What opens over the editor: questions before a step, things to take away, and the keys.

const KEYS = [
  ["Anywhere", "T, I, D", "Go to the tree, the inputs, the split"],
  ["", "G, O, P", "Grow, optimise, prune below the node"],
  ["", "M, L", "Merge with a sibling; lock or unlock"],
  ["", "Ctrl Z, Ctrl Shift Z", "Undo, redo"],
  ["", "Ctrl S", "Save"],
  ["", "Esc", "Cancel a long step, or close this"],
  ["Tree", "Arrows", "Move between nodes"],
  ["", "Enter, +, −", "Fold or unfold; zoom"],
  ["Inputs", "↑ ↓, Enter", "Choose an input; go to its split"],
  ["A cut", "← →", "Move it; further with Shift"],
  ["", "+, Delete", "Add a cut; remove this one"],
  ["A level", "↑ ↓", "Choose a level"],
  ["", "← →, 1 to 9", "Move it to another branch"],
  ["", "+", "Give it a new branch"],
  ["Split", "Enter", "Apply it"],
];
const TAKEAWAYS = [["rules", "Rules"], ["sql", "SQL"], ["script", "Python script"], ["report", "Report"], ["model", "Model"]];
const SHOWN_CHARACTERS = 100_000;

/** A dialog that holds up this editor alone, so that the rest of a notebook stays usable. */
class Sheet {
  constructor(behind) {
    this.behind = behind;
    this.part = element("div", { class: "veil", hidden: "", onclick: (event) => event.target === this.part && this.close() });
  }

  get isOpen() {
    return !this.part.hidden;
  }

  open(title, content, verbs = [], leave = "Close") {
    this.opener = this.part.getRootNode().activeElement;
    const close = button(leave, () => this.close());
    const box = element("div", { class: "sheet", role: "dialog", "aria-label": title, tabindex: -1 }, element("h2", {}, title), content, div("controls verbs", close, verbs));
    this.part.replaceChildren(box);
    [this.part.hidden, this.behind.inert] = [false, true];
    const first = box.querySelector("input, select, button");
    first.focus();
    first.select?.();
    return box;
  }

  /** Ask for some values, and then act. */
  ask(title, explanation, fields, verb, act) {
    const submit = () => {
      this.close();
      act();
    };
    const box = this.open(title, [element("p", {}, explanation), ...fields], [button(verb, submit, { class: "primary" })], "Cancel");
    box.onkeydown = (event) => event.target.matches("button") || actOnKey(event, { Enter: submit });
  }

  close() {
    [this.part.hidden, this.behind.inert] = [true, false];
    this.part.replaceChildren();
    this.opener?.focus();
  }
}

function download({ name, text }) {
  const LIFETIME = 60_000; // ms for the browser to read it
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), LIFETIME);
}

function showKeys(sheet) {
  const rows = KEYS.map(([where, keys, what]) => [where, element("kbd", {}, keys), what]);
  const pointer = "Drag the tree to move it, and Ctrl + wheel to zoom. Double-click the chart to add a cut.";
  sheet.open("Keys", [div("scroll keys", table([], rows, [0, 1, 2])), element("p", { class: "caption" }, pointer)]);
}

/** `fetchFile` resolves to {name, text} or {error}. */
function showTakeaways(sheet, dialects, fetchFile) {
  let [file, edition] = [null, 0];
  const [shown, said] = [element("pre", { tabindex: 0, "aria-label": "Contents" }), element("span", { class: "caption", role: "status" })];
  const copy = async () => {
    const isCopied = await navigator.clipboard?.writeText(file.text).then(() => true, () => false);
    said.textContent = isCopied ? "Copied." : "The browser did not allow copying: download it instead.";
  };
  const verbs = [button("Copy", copy), button("Download", () => download(file), { class: "primary" })];
  const load = async () => {
    const own = ++edition;
    forSql.hidden = kind.chosen !== "sql";
    for (const verb of verbs) verb.disabled = true;
    const reply = await fetchFile({ kind: kind.chosen, dialect: dialect.chosen, table: source.value });
    if (own !== edition) return;
    file = reply;
    for (const verb of verbs) verb.disabled = Boolean(reply.error);
    shown.textContent = reply.error ?? reply.about ?? reply.text.slice(0, SHOWN_CHARACTERS) + (reply.text.length > SHOWN_CHARACTERS ? "\n…" : "");
    said.textContent = reply.name ?? "";
  };
  const [kind, dialect] = [menu(TAKEAWAYS, "rules", load), menu(dialects.map((name) => [name, name]), dialects[0], load)];
  const source = typed("data", { oninput: load });
  const forSql = div("controls", labelled("Dialect", dialect), labelled("Table", source));
  sheet.open("Take away", [div("controls choices", labelled("What", kind), forSql), shown, said], verbs).classList.add("wide");
  load();
}
