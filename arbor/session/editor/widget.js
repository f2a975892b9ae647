// Joins the front end to a notebook's kernel, through anywidget.
export default {
  render({ model, el }) {
    const GONE = "The kernel is gone. Run the cells again to go on.";
    const root = el.appendChild(document.createElement("div"));
    let isLive = true;
    const channel = openChannel((text) => {
      if (!isLive) throw new Error(GONE);
      model.send(text);
    });
    const fit = () => { root.style.height = `${model.get("height")}px`; };
    const handlers = Object.entries({
      "msg:custom": (text) => channel.receive(JSON.parse(text)),
      "change:height": fit,
      // A model that has a view is live until this event, and is never revived.
      comm_live_update() {
        isLive = false;
        channel.lost(new Error(GONE));
        channel.changed();
      },
    });
    for (const [event, handler] of handlers) model.on(event, handler);
    // Or else JupyterLab takes keys such as Z and the arrows for its own commands.
    root.dataset.lmSuppressShortcuts = "true";
    fit();
    const unmount = mount(root, channel.transport);
    return () => {
      for (const [event, handler] of handlers) model.off(event, handler);
      unmount();
    };
  },
};
