// The front end's transport, over anything that carries text both ways. host.py describes the messages.
function openChannel(send, isOpen) {
  // Python may take hundreds of steps in a row, and a view need not follow each.
  const QUIET_MS = 50;
  const view = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const waiting = new Map(), listeners = [];
  const gone = () => new Error("the host is gone");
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
        if (!isOpen()) return reject(gone());
        send(JSON.stringify({ view, id: ++lastId, request }));
        waiting.set(lastId, { resolve, reject });
      }),
      cancel() {
        if (isOpen()) send(JSON.stringify({ view, cancel: true }));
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
    lost() {
      for (const { reject } of waiting.values()) reject(gone());
      waiting.clear();
      changed(); // so that an idle view finds out too
    },
  };
}
