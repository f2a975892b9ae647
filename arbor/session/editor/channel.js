// The front end's transport, over anything that carries text both ways. host.py describes the messages.
// `send(text)` throws if the host is gone.
function openChannel(send) {
  // Python may take hundreds of steps in a row, and a view need not follow each.
  const QUIET_MS = 50;
  const view = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const waiting = new Map(), listeners = [];
  let lastId = 0, timer = null;

  function changed() {
    timer ??= setTimeout(() => {
      timer = null;
      for (const listener of listeners) listener();
    }, QUIET_MS);
  }

  return {
    transport: {
      request: (request) => new Promise((resolve, reject) => {
        send(JSON.stringify({ view, id: ++lastId, request }));
        waiting.set(lastId, { resolve, reject });
      }),
      cancel() {
        if (waiting.size) send(JSON.stringify({ view, cancel: true }));
      },
      onChange(listener) {
        listeners.push(listener);
      },
    },
    changed,
    receive(message) {
      if ("changed" in message && message.changed !== view) changed();
      if (message.view !== view) return;
      waiting.get(message.id)?.resolve(message.reply);
      waiting.delete(message.id);
    },
    lost(error) {
      for (const { reject } of waiting.values()) reject(error);
      waiting.clear();
    },
  };
}
