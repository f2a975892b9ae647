// Small parts that the editor's panels share.

const div = (name, ...children) => element("div", { class: name }, ...children);
const span = (name, ...children) => element("span", { class: name }, ...children);
const button = (text, onclick, attributes = {}) => element("button", { type: "button", onclick, ...attributes }, text);
const labelled = (text, control) => element("label", {}, element("span", {}, text), control);
const badge = (branch) => span("badge", String(branch + 1));
const indices = (length) => [...Array(length).keys()];
const typed = (value, attributes = {}) => element("input", { type: "text", value, spellcheck: "false", ...attributes });

/** `options` are pairs of a value and its text. The chosen value is the menu's `chosen`. */
function menu(options, chosen, onChoose = () => {}, attributes = {}) {
  const items = options.map(([value, text]) => element("option", { selected: value === chosen && "" }, text));
  const onchange = () => onChoose((select.chosen = options[select.selectedIndex][0]));
  const select = element("select", { onchange, ...attributes }, items);
  select.chosen = options[select.selectedIndex]?.[0];
  return select;
}

/** Rebuild a part. The focus goes to the new control that has the `data-key` of the one that had it. */
function refill(part, ...children) {
  const active = part.getRootNode().activeElement;
  const key = part.contains(active) ? (active.dataset.key ?? "") : null;
  part.replaceChildren(...children.flat());
  if (key !== null) focusKey(part, key);
}

function focusKey(part, key) {
  const named = [...part.querySelectorAll("[data-key]:not(:disabled)")].find((one) => one.dataset.key === key);
  (named ?? part.closest("[tabindex]"))?.focus({ preventScroll: !named });
}

/** A disabled button would swallow all keys, so it hands the focus to `heir`. */
function enable(control, isAble, heir) {
  if (!isAble && control.matches(":focus")) heir.focus({ preventScroll: true });
  control.disabled = !isAble;
}

/** Run the action that a key without modifiers has in `actions`, if any. */
function actOnKey(event, actions) {
  const action = Object.hasOwn(actions, event.key) && actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

/** Follow a pointer from a press until it is let go. `holder` must stay in the page for that long. */
function follow(holder, press, onMove, onEnd = () => {}) {
  holder.setPointerCapture(press.pointerId);
  holder.onpointermove = onMove;
  holder.onpointerup = holder.onpointercancel = (event) => {
    holder.onpointermove = holder.onpointerup = holder.onpointercancel = null;
    onEnd(event);
  };
}
