// Rows and target rate over an input's values. A bin is {label, rows, weight, rate, text}; profile_data.py makes them.

const STRAY_WIDTH = 52;
const SPARK_POINTS = 12;
const STEADY_ROWS = 30; // a rate of fewer rows is mostly noise
const FEWEST_POINTS = 6; // but a small node still gets a line

/** The rates to draw, each `at` a place among the bins. Along an order, thin neighbours are pooled into one. */
function ratePoints(bins, isOrdered, mostPoints = Infinity) {
  const total = bins.reduce((sum, bin) => sum + bin.rows, 0);
  const enough = isOrdered ? Math.max(Math.min(STEADY_ROWS, total / FEWEST_POINTS), total / mostPoints) : 0;
  const pools = [];
  let rest = total;
  bins.forEach(({ rows, weight, rate }, i) => {
    if (rate === null || !weight) return;
    if (!pools.length || (pools.at(-1).rows >= enough && rest >= enough / 2)) pools.push({ rows: 0, weight: 0, rate: 0, at: 0 });
    const pool = pools.at(-1);
    [pool.rows, pool.weight, rest] = [pool.rows + rows, pool.weight + weight, rest - rows];
    pool.rate += ((rate - pool.rate) * weight) / pool.weight;
    pool.at += ((i + 0.5 - pool.at) * rows) / pool.rows;
  });
  return pools;
}

function rateSpan(points) {
  const rates = points.map((point) => point.rate).filter((rate) => rate !== null);
  return rates.length ? [rates.reduce((a, b) => Math.min(a, b)), rates.reduce((a, b) => Math.max(a, b))] : [0, 1];
}

/** One scale for a node's small charts. Points of few rows would flatten the rest, so they are left to be clipped. */
function sharedSpan(inputs) {
  const points = inputs.flatMap(({ bins, strays, isOrdered }) => [...ratePoints(bins, isOrdered, SPARK_POINTS), ...strays]);
  const steady = points.filter((point) => point.rows >= STEADY_ROWS);
  return rateSpan(steady.length > inputs.length ? steady : points);
}

/** Bars of rows, and dots of rates that are joined if the bins have an order. `slots` are each bin's left and width. */
function binShapes(bins, slots, { barTop, bottom, most, y, radius, isJoined, mostPoints }) {
  const bars = bins.map(({ rows }, i) => {
    const [[left, width], height] = [slots[i], rows && Math.max(((bottom - barTop) * rows) / most, 1)];
    const gap = Math.min(width / 6, 1.5);
    return `M${left + gap / 2} ${bottom}v${-height}h${width - gap}v${height}z`;
  });
  const points = ratePoints(bins, isJoined, mostPoints).map(({ at, rate }) => [slots[0][0] + at * slots[0][1], y(rate)]);
  const dots = isJoined && mostPoints && points.length > 1 ? [] : points;
  return [
    shape("path", { class: "rows", d: bars.join("") }),
    shape("polyline", { class: "rate", points: isJoined ? points.join(" ") : "" }),
    ...dots.map(([cx, cy]) => shape("circle", { class: "dot", cx, cy, r: radius })),
  ];
}

function evenSlots(length, left, right) {
  return indices(length).map((i) => [left + ((right - left) * i) / length, (right - left) / length]);
}

/** The small chart of the ranking. All of a node's share one `span` of rates, so that a flat one means a weak input. */
function sparkline({ bins, strays, isOrdered }, [low, high]) {
  const [width, height, strayWidth] = [104, 34, Math.min(7, 35 / (strays.length || 1))];
  const right = width - (strays.length ? strays.length * strayWidth + 4 : 0);
  const most = Math.max(...[...bins, ...strays].map((bin) => bin.rows), 1);
  const y = (rate) => height - 3 - (height - 6) * clamp((rate - low) / (high - low || 1), 0, 1);
  const frame = { barTop: height / 3, bottom: height, most, y, radius: 1.7, mostPoints: SPARK_POINTS };
  return shape(
    "svg", { class: "spark", width, height, "aria-hidden": "true" },
    binShapes(bins, evenSlots(bins.length, 0, right), { ...frame, isJoined: isOrdered }),
    binShapes(strays, evenSlots(strays.length, right + 4, width), frame),
  );
}

/** The large chart of an ordered input. Its bins are equally wide, so the axis stretches where they are narrow. */
function drawProfile(layer, profile, width, height) {
  const { bins, edges, rateName, isShare, isDiscrete } = profile;
  const strays = profile.strays.filter((stray) => stray.rows);
  const strayWidth = Math.min(STRAY_WIDTH, width / 3 / (strays.length || 1));
  const [left, top, bottom] = [46, 24, height - 20];
  const right = width - 8 - (strays.length ? strays.length * strayWidth + 14 : 0);
  const { ticks } = axisOver([{ y: rateSpan([...ratePoints(bins, true), ...strays]) }]);
  const y = (rate) => bottom - (bottom - top) * clamp((rate - ticks[0]) / (ticks.at(-1) - ticks[0]), 0, 1);
  const most = Math.max(...[...bins, ...strays].map((bin) => bin.rows), 1);
  const frame = { barTop: (top + bottom) / 2, bottom, most, y, radius: 2.5 };
  const [slots, straySlots] = [evenSlots(bins.length, left, right), evenSlots(strays.length, right + 14, width - 8)];
  const label = (text, x, y, anchor = "middle") => shape("text", { x, y, "text-anchor": anchor }, text);
  const short = (text, room) => (text.length > room / 6 ? `${text.slice(0, Math.max(room / 6 - 1, 1))}…` : text);
  const names = bins.map((bin) => short(bin.label, 120));
  const every = Math.ceil((Math.max(...names.map((name) => name.length), 1) * 6 + 14) / (slots[0]?.[1] ?? 1));
  const tip = ([x, width], { text }) => shape("rect", { class: "tip", x, y: top, width, height: bottom - top }, shape("title", {}, text));
  layer.replaceChildren(
    ...ticks.flatMap((tick) => [
      shape("path", { class: "grid", d: `M${left} ${y(tick)}H${width - 8}` }),
      label(isShare ? `${tickText(tick * 100)}%` : tickText(tick), left - 6, y(tick) + 4, "end"),
    ]),
    ...binShapes(bins, slots, { ...frame, isJoined: true }),
    ...binShapes(strays, straySlots, frame),
    ...slots.flatMap(([x, size], i) => (i % every ? [] : [label(names[i], x + (isDiscrete ? size / 2 : 0), bottom + 14)])),
    ...strays.map((stray, i) => label(short(stray.label, strayWidth), straySlots[i][0] + strayWidth / 2, bottom + 14)),
    ...bins.map((bin, i) => tip(slots[i], bin)),
    ...strays.map((stray, i) => tip(straySlots[i], stray)),
  );
  layer.setAttribute("aria-label", `Rows and ${rateName} over ${profile.name}`);
  const slot = (right - left) / (bins.length || 1);
  const x = (value) => {
    if (isDiscrete) return left + slot * edges.slice(0, -1).filter((edge) => edge < value).length;
    const i = clamp(edges.findLastIndex((edge) => edge <= value), 0, bins.length - 1);
    return left + slot * (i + clamp((value - edges[i]) / (edges[i + 1] - edges[i] || 1), 0, 1));
  };
  const value = (pixel) => {
    const place = clamp((pixel - left) / slot, 0, bins.length);
    if (isDiscrete) return edges[Math.round(place)];
    const i = Math.min(Math.floor(place), bins.length - 1);
    return edges[i] + (place - i) * (edges[i + 1] - edges[i]);
  };
  return { x, y, value, ticks, left, right, top, bottom };
}
