// The way in. A shadow root keeps the editor's style and ids apart from those of the page and of other editors.

function mount(root, transport) {
  const holder = element("div", { class: "arbor-editor", "data-lm-suppress-shortcuts": "true" });
  const [shadow, sheet] = [holder.attachShadow({ mode: "open" }), new CSSStyleSheet()];
  sheet.replaceSync(STYLE);
  shadow.adoptedStyleSheets = [sheet];
  const editor = new Editor(transport);
  shadow.append(editor.part);
  holder.onkeydown = (event) => event.stopPropagation();
  root.append(holder);
  let isMounted = true;
  const sizes = new ResizeObserver(() => editor.resized());
  sizes.observe(holder);
  transport.onChange(() => isMounted && editor.refresh());
  // In a page of its own, the keys work at once. In a notebook they stay with the cell.
  if (root.parentElement === document.body) editor.part.focus();
  editor.refresh();
  return () => {
    isMounted = false;
    sizes.disconnect();
    holder.remove();
  };
}
