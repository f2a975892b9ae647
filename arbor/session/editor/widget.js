// Joins the front end to a notebook's kernel, through anywidget.
export default {
  render({ model, el }) {
    let isLive = true;
    const channel = openChannel((text) => model.send(text), () => isLive);
    const root = el.appendChild(document.createElement("div"));
    const fit = () => root.style.setProperty("height", `${model.get("height")}px`);
    const handlers = Object.entries({
      "msg:custom": (text) => channel.receive(JSON.parse(text)),
      "change:height": fit,
      // A model that has a view is live until this event, and is never revived.
      comm_live_update() {
        isLive = false;
        channel.lost();
      },
    });
    for (const [event, handler] of handlers) model.on(event, handler);
    fit();
    const unmount = mount(root, channel.transport);
    return () => {
      for (const [event, handler] of handlers) model.off(event, handler);
      unmount();
      root.remove();
    };
  },
};
