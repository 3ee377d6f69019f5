// Line charts and box plots, as SVG.

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const rule = (d) => shape("path", { d, style: "stroke: var(--line)" });
const caption = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);
const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

/** Each line's values are spread evenly from left to right. `label` turns a height back into what it stands for. */
function lineChart(holder, lines, { x: across, low, high, label = String }) {
  const [width, height, left, right, top, bottom] = [holder.clientWidth || 500, 230, 46, 12, 8, 34];
  const x = (share) => left + share * (width - left - right);
  const y = (value) => height - bottom - ((value - low) / (high - low || 1)) * (height - bottom - top);
  const chart = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, caption(x(0.5), height - 3, "middle", across));
  for (const share of QUARTERS) {
    const value = low + share * (high - low);
    chart.append(rule(`M${left} ${y(value)}H${x(1)}`), caption(left - 6, y(value) + 4, "end", label(value)));
    chart.append(caption(x(share), height - bottom + 16, "middle", String(share)));
  }
  for (const { name, colour, values } of lines.slice(0, 200)) {
    const points = values.map((value, at) => `${x(at / (values.length - 1 || 1)).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
    chart.append(shape("polyline", { points, fill: "none", stroke: colour, "stroke-width": 1.8 }, shape("title", {}, name)));
  }
  const keys = lines.slice(0, 20).map(({ name, colour }) => element("span", {}, dot(colour), name));
  holder.replaceChildren(chart, element("div", { className: "legend quiet" }, ...keys));
}

function showLosses() {
  const lines = data.losses.map(([name, values], number) => {
    const stride = Math.ceil(values.length / 150);
    const means = [];
    for (let at = 0; at < values.length; at += stride) {
      const part = values.slice(at, at + stride);
      means.push(Math.log10(Math.max(1e-4, part.reduce((a, b) => a + b) / part.length)));
    }
    return { name, colour: hue(number), values: means };
  });
  const all = lines.flatMap(({ values }) => values);
  const label = (value) => String(Number((10 ** value).toPrecision(2)));
  lineChart(byId("losses"), lines, { x: "share of its training", low: Math.min(...all), high: Math.max(...all), label });
}

/** A box from the first quartile to the third, a tick at the median, and whiskers to the extremes. */
function showCutoffs() {
  const holder = byId("cutoffs");
  const [width, left, row] = [holder.clientWidth || 500, 110, 22];
  const all = data.cutoffs.flatMap(([, values]) => values);
  const low = Math.floor(Math.min(...all) * 10) / 10;
  const high = Math.max(low + 0.1, Math.ceil(Math.max(...all) * 10) / 10);
  const x = (value) => left + ((value - low) / (high - low)) * (width - left - 24);
  const height = data.cutoffs.length * row + 24;
  const chart = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  for (const value of QUARTERS.map((share) => low + share * (high - low))) {
    chart.append(rule(`M${x(value)} 18V${height}`), caption(x(value), 12, "middle", String(Number(value.toFixed(3)))));
  }
  data.cutoffs.forEach(([name, values], number) => {
    const sorted = values.toSorted((a, b) => a - b);
    const [least, lower, median, upper, most] = QUARTERS.map((share) => x(sorted[Math.round(share * (sorted.length - 1))]));
    const [y, colour] = [number * row + 32, hue(classNumbers.get(name) ?? 9)];
    chart.append(
      caption(left - 10, y + 4, "end", name.slice(0, 15)),
      shape("path", { d: `M${least} ${y}H${most}`, stroke: colour }),
      shape("rect", { x: lower, y: y - 6, width: Math.max(1, upper - lower), height: 12, rx: 2, fill: colour }),
      shape("path", { d: `M${median} ${y - 8}v16`, style: "stroke: var(--text)", "stroke-width": 1.5 }),
    );
  });
  holder.replaceChildren(chart);
}
