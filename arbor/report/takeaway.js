// Copying the rules and the SQL of the tree that is shown. takeaway.py wrote and packed them.

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

/** The text is shown and selected too, for a browser that keeps the clipboard from a local file. */
async function copyPacked(packed, box, status) {
  box.value = await unpacked(packed);
  box.hidden = false;
  box.select();
  const copying = navigator.clipboard?.writeText(box.value) ?? Promise.reject();
  status.textContent = await copying.then(() => "Copied.", () => "Selected below, to copy.");
}
