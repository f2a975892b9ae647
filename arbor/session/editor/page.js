// Joins the front end to the server of `arbor edit`.
{
  const RETRY_MS = 1000;
  const notice = document.getElementById("host-notice");
  let socket, isMounted = false;

  const tell = (text) => {
    notice.textContent = text;
    notice.hidden = !text;
  };
  const channel = openChannel((text) => socket.send(text), () => socket.readyState === WebSocket.OPEN);
  const connect = () => {
    socket = new WebSocket(`ws://${location.host}${location.pathname}socket`);
    socket.onopen = () => {
      if (isMounted) channel.changed();
      else mount(document.getElementById("host-root"), channel.transport);
      isMounted = true;
    };
    socket.onmessage = (event) => {
      const message = JSON.parse(event.data);
      if ("notice" in message) tell(message.notice);
      else channel.receive(message);
    };
    socket.onclose = () => {
      channel.lost();
      setTimeout(connect, RETRY_MS);
    };
  };
  connect();
}
