// The counts, lists and tables, which all follow the threshold and the chosen classes.

const VERDICTS = ["Correct", "Duplicate", "Wrong class", "Poor boundaries", "Background"];
const VERDICT_HUES = ["#2a9d6f", "#8a63d2", "#d1495b", "#e08a1e", "#64748b", "#3b76d9"];
const MOST_CONFUSED = 30;
const rowsOf = (side) => side.video.map((_, row) => row);
let example = null;

function table(holder, headings, rows) {
  const body = element("tbody");
  const line = (tag) => (cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  holder.replaceChildren(element("table", {}, element("thead", {}, line("th")(headings)), body));
  fillSome(holder, rows.items, (item) => line("td")(rows.cells(item)), body);
}

const named = (label) => [dot(hue(label)), classes[label]];

function eventButton(side, row, withVideo) {
  const name = classes[side.label[row]];
  const button = element(
    "button",
    { onclick: () => choose(side, row, withVideo) },
    dot(hue(side.label[row])),
    span("name", withVideo ? `${name} in ${videos[side.video[row]].name}` : name),
    span("quiet", `${clock(side.start[row])}–${clock(side.end[row])}`),
    span("quiet", side === found ? side.score[row].toFixed(2) : ""),
  );
  button.ariaCurrent = state.chosen?.side === side && state.chosen.row === row;
  return button;
}

function showEvents() {
  fillSome(byId("events"), foundRows[state.video].filter(isShown), (row) => eventButton(found, row, false));
}

function showVideos() {
  const wanted = byId("search").value.toLowerCase();
  const matching = videos.map((_, number) => number).filter((number) => videos[number].name.toLowerCase().includes(wanted));
  fillSome(byId("videos"), matching, (number) => {
    const count = span("quiet", whole(foundRows[number].filter(isShown).length));
    const button = element("button", { onclick: () => openVideo(number) }, span("name", videos[number].name), count);
    return Object.assign(button, { ariaCurrent: number === state.video });
  });
}

function showFigures(shown, labelled) {
  const figures = [["Videos", whole(videos.length)], ["Events", whole(shown.length)]];
  if (truth) {
    const right = shown.filter((row) => found.verdict[row] === 0).length;
    const counted = shown.filter((row) => found.verdict[row] < VERDICTS.length).length;
    const share = (part, all) => (all ? `${percent(part / all)}%` : "–");
    const ap = data.scores.filter(({ label }) => !state.hidden.has(label)).flatMap((own) => own.ap);
    const mean = share(ap.reduce((a, b) => a + b, 0), ap.length);
    figures.push(["Precision", share(right, counted)], ["Recall", share(right, labelled.length)], ["Average mAP", mean]);
  }
  const entry = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  byId("figures").replaceChildren(...figures.map(entry));
}

function showErrors(shown, labelled) {
  const groups = VERDICTS.map((name) => ({ name, side: found, rows: [] }));
  for (const row of shown) groups[found.verdict[row]]?.rows.push(row);
  groups.push({ name: "Missed", side: truth, rows: labelled.filter(isMissed) });
  const most = Math.max(1, ...groups.map(({ rows }) => rows.length));
  const cells = confusions(shown, groups.at(-1).rows);
  const worst = groups.slice(1).reduce((a, b) => (b.rows.length > a.rows.length ? b : a));
  const picked = [...groups, ...cells.values()].find(({ name }) => name === example) ?? (worst.rows.length ? worst : groups[0]);
  const button = ({ name }, ...children) => {
    const onclick = () => {
      example = name;
      showErrors(shown, labelled);
      byId("examples-title").scrollIntoView({ block: "nearest" });
    };
    return element("button", { onclick, title: name, ariaCurrent: name === picked.name }, ...children);
  };
  byId("errors").replaceChildren(
    ...groups.map((group, number) => {
      const fill = element("span");
      Object.assign(fill.style, { width: `${(100 * group.rows.length) / most}%`, background: VERDICT_HUES[number] });
      const meter = element("span", { className: "meter" }, fill);
      return button(group, span("name", group.name), meter, element("b", {}, whole(group.rows.length)));
    }),
  );
  byId("examples-title").replaceChildren("Examples ", element("small", {}, picked.name));
  const surest = picked.rows.toSorted((a, b) => picked.side.score[b] - picked.side.score[a]);
  fillSome(byId("examples"), surest, (row) => eventButton(picked.side, row, true));
  showConfusions(cells, button);
}

/** The events in each cell, by "true,predicted". -1 stands for the background, or for nothing found. */
function confusions(shown, missed) {
  const cells = new Map();
  const add = (actual, predicted, side, row) => {
    const key = `${actual},${predicted}`;
    if (!cells.has(key)) {
      const name = `${classes[actual] ?? "background"} ${predicted < 0 ? "not found" : `taken for ${classes[predicted]}`}`;
      cells.set(key, { name, actual, predicted, side, rows: [] });
    }
    cells.get(key).rows.push(row);
  };
  for (const row of shown) if (found.verdict[row] % 2 === 0) add(found.trueLabel[row], found.label[row], found, row);
  for (const row of missed) add(truth.label[row], -1, truth, row);
  return cells;
}

function showConfusions(cells, button) {
  const wrong = classes.map(() => 0);
  for (const { actual, predicted, rows } of cells.values()) {
    if (actual !== predicted) for (const label of [actual, predicted]) if (label >= 0) wrong[label] += rows.length;
  }
  const visible = classes.map((_, label) => label).filter((label) => !state.hidden.has(label));
  const labels = visible.sort((a, b) => wrong[b] - wrong[a]).slice(0, MOST_CONFUSED).sort((a, b) => a - b);
  const cellsOf = (actual) => {
    const own = [...labels, -1].map((predicted) => cells.get(`${actual},${predicted}`));
    const most = Math.max(...own.map((cell) => cell?.rows.length ?? 0));
    const shaded = (cell) => {
      const node = button(cell, whole(cell.rows.length));
      const strength = 0.15 + (0.45 * cell.rows.length) / most;
      node.style.background = `rgb(${cell.actual === cell.predicted ? "42 157 111" : "209 73 91"} / ${strength})`;
      return node;
    };
    return [actual < 0 ? "background" : named(actual), ...own.map((cell) => (cell ? shaded(cell) : ""))];
  };
  const corner = labels.length < visible.length ? `The ${MOST_CONFUSED} most confused` : "";
  table(byId("confusions"), [corner, ...labels.map((label) => classes[label]), "missed"], { items: [...labels, -1], cells: cellsOf });
}

function showPrecisions() {
  const own = data.scores.filter(({ label }) => !state.hidden.has(label));
  const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;
  const all = { count: own.reduce((sum, { count }) => sum + count, 0), ap: data.ious.map((_, at) => mean(own.map(({ ap }) => ap[at]))) };
  const cells = ({ label, count, ap }) => [label === undefined ? "mAP" : named(label), whole(count), ...[...ap, mean(ap)].map(percent)];
  table(byId("ap"), ["tIoU", "labels", ...data.ious.map(String), "mean"], { items: own.length ? [all, ...own] : [], cells });
  const lines = own.map(({ label, precision }) => ({ name: classes[label], colour: hue(label), values: [precision[0], ...precision] }));
  lineChart(byId("precision"), lines, { x: "recall", low: 0, high: 1 });
}

/** For each video and class with events: their count, the time that they cover, their mean length and first start. */
function budget() {
  return foundRows.flatMap((rows, video) => {
    const own = new Map();
    for (const row of rows.filter(isShown)) {
      const [label, start, end] = [found.label[row], found.start[row], found.end[row]];
      if (!own.has(label)) own.set(label, { video, label, count: 0, total: 0, sum: 0, first: start, reached: -Infinity });
      const entry = own.get(label);
      entry.total += Math.max(0, end - Math.max(start, entry.reached));
      Object.assign(entry, { count: entry.count + 1, sum: entry.sum + end - start, reached: Math.max(end, entry.reached) });
    }
    return [...own.values()].sort((a, b) => a.label - b.label);
  });
}

function showBudget() {
  const cells = ({ video, label, count, total, sum, first }) => [
    videos[video].name, named(label), whole(count), total.toFixed(2), (sum / count).toFixed(2), clock(first),
  ];
  table(byId("budget"), ["video", "class", "count", "total s", "mean s", "first at"], { items: budget(), cells });
}

/** The same table as `predict --summary` writes, with zeros for what was not found. */
function saveBudget() {
  const text = (cell) => `"${(/^'*[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell).replaceAll('"', '""')}"`;
  const entries = new Map(budget().map((entry) => [`${entry.video},${entry.label}`, entry]));
  const lines = ["\ufeffvideo,label,count,total_s,video_s,mean_s,first_s"];
  videos.forEach(({ name, duration }, video) =>
    classes.forEach((className, label) => {
      const { count = 0, total = 0, sum, first } = entries.get(`${video},${label}`) ?? {};
      const numbers = [count, total, duration, count ? sum / count : null, first].map((x) => (x == null ? "" : Number(x.toFixed(4))));
      if (!state.hidden.has(label)) lines.push([text(name), text(className), ...numbers].join(","));
    }),
  );
  const href = URL.createObjectURL(new Blob([`${lines.join("\n")}\n`], { type: "text/csv" }));
  element("a", { href, download: "time-budget.csv" }).click();
}
