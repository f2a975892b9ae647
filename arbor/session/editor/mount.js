function mount(root, transport) {
  const show = async () => (root.textContent = JSON.stringify(await transport.request({ do: "view" })));
  transport.onChange(show);
  show();
  return () => root.replaceChildren();
}
