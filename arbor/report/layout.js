// Where the cards go.

/** The same packing as `centres` in layout.py, which cannot know what the reader will fold. */
function centres(order, childrenOf, heights, gap) {
  const offsets = new Map();
  const outlines = new Map();
  for (const node of [...order].reverse()) {
    const children = childrenOf(node);
    let outline = outlines.get(children[0]) ?? { spans: [], shift: 0 };
    const moves = children.map((child, i) => {
      if (i === 0) return 0;
      const [upper, lower] = [outline, outlines.get(child)];
      const length = Math.min(upper.spans.length, lower.spans.length);
      const pairs = Array.from({ length }, (_, d) => [upper.spans.at(-1 - d), lower.spans.at(-1 - d)]);
      const overlap = pairs.reduce((most, [above, below]) => Math.max(most, above[1] - below[0]), -Infinity);
      const move = overlap + upper.shift - lower.shift + gap;
      lower.shift += move;
      outline = lower.spans.length > upper.spans.length ? lower : upper;
      pairs.forEach(([above, below], d) => {
        const span = [above[0] + upper.shift - outline.shift, below[1] + lower.shift - outline.shift];
        outline.spans[outline.spans.length - 1 - d] = span;
      });
      return move;
    });
    const middle = (moves.at(-1) ?? 0) / 2;
    children.forEach((child, i) => offsets.set(child, moves[i] - middle));
    outline.shift -= middle;
    outline.spans.push([-heights[node] / 2 - outline.shift, heights[node] / 2 - outline.shift]);
    outlines.set(node, outline);
  }
  offsets.set(order[0], 0);
  for (const node of order) for (const child of childrenOf(node)) offsets.set(child, offsets.get(child) + offsets.get(node));
  return offsets;
}
