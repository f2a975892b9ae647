// The line to the host, which answers one request at a time.

class Link {
  /** `onConnection` is told whether the host answered, and `onActivity` whether any request is unanswered. */
  constructor(transport, onConnection, onActivity) {
    Object.assign(this, { transport, onConnection, onActivity, waiting: [], isSending: false });
  }

  /** Resolves to the reply, or to null if a newer request on the same topic came before this one was sent. */
  ask(message, topic) {
    return new Promise((resolve) => {
      const outdated = topic ? this.waiting.findIndex((other) => other.topic === topic) : -1;
      if (outdated >= 0) this.waiting.splice(outdated, 1)[0].resolve(null);
      this.waiting.push({ message, topic, resolve });
      this.send();
    });
  }

  async send() {
    if (this.isSending) return;
    this.onActivity((this.isSending = true));
    while (this.waiting.length) {
      const { message, resolve } = this.waiting.shift();
      const reply = await this.transport.request(message).catch(() => ({ error: "Python did not answer.", isGone: true }));
      this.onConnection(!reply.isGone);
      resolve(reply);
    }
    this.onActivity((this.isSending = false));
  }
}
