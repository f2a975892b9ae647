// The tree on paper: parts that each fit a page at a readable size, with nothing folded away.

const PRINTED_LEVELS = 3;
const PRINTED_ENDS = 12;

/** A figure for each part. A split at the end of one part starts another. */
function printedParts(canvas) {
  const { nodes, sizes } = canvas;
  const [tops, figures] = [[0], []];
  for (const top of tops) {
    const part = Object.assign(Object.create(canvas), { open: new Set(), selected: -1, matches: new Set() });
    const order = [top];
    for (const node of order) {
      const children = canvas.children(node);
      if (!children.length) continue;
      const fits = order.length - part.open.size + children.length - 1 <= PRINTED_ENDS;
      if (node === top || (fits && nodes.depth[node] - nodes.depth[top] < PRINTED_LEVELS)) {
        part.open.add(node);
        order.push(...children);
      } else tops.push(node);
    }
    part.y = centres(order, (node) => (part.open.has(node) ? canvas.children(node) : []), nodes.height, sizes.gap);
    const edges = (sign) => order.map((node) => part.y.get(node) + sign * (nodes.height[node] / 2 + 2));
    const [high, low] = [Math.min(...edges(-1)), Math.max(...edges(1))];
    const viewBox = `${canvas.x(top) - 2} ${high} ${PRINTED_LEVELS * sizes.column + sizes.width + 36} ${low - high}`;
    const svg = shape("svg", { class: "canvas", viewBox });
    svg.innerHTML = part.detailedMarkup(order, order.slice(1));
    const caption = top ? `Below node ${nodes.id[top]}: ${ruleText(top)}` : "";
    figures.push(element("figure", {}, element("figcaption", {}, caption), svg));
  }
  if (tops.length > 1) figures[0].firstChild.append("A node marked + continues in a part of its own, under its number.");
  return figures;
}
