// The views of all topics at once, of the corpus and of training.

const ERAS = [[0, "#f3b273"], [0.5, "#eef0ee"], [1, "#7dbbe6"]];

// Where in time a topic's weight lies, from 0 to 1.
function era(k) {
  const path = data.time.topics[k].prevalence;
  const total = path.reduce((sum, share) => sum + share, 0) || 1;
  return path.reduce((sum, share, t) => sum + share * (t + 0.5), 0) / total / path.length;
}

function bubbleColours() {
  if (state.hits) {
    const color = data.topics.map((_, k) => Math.sqrt(state.hits.get(k) ?? 0));
    return { color, colorscale: [[0, "#f4f6f8"], [1, "#ffc247"]], cmin: 0, cmax: Math.max(...color, 1e-9) };
  }
  if (!data.time) return { color: "#cfe5f5" };
  const color = data.topics.map((_, k) => era(k));
  const reach = Math.max(0.1, ...color.map((value) => Math.abs(value - 0.5)));
  return { color, colorscale: ERAS, cmin: 0.5 - reach, cmax: 0.5 + reach };
}

// Topics in cells of the given width in pixels, with as much of a label as fits.
function bubbleLook(cell, fill) {
  const largest = Math.max(...data.topics.map((topic) => topic.share));
  const font = Math.max(8, Math.min(13, cell / 6.4));
  const letters = Math.floor(cell / (0.53 * font));
  const text = data.topics.map((topic, k) => {
    const words = (topic.name ? topic.name.split(" ") : topic.top).slice(0, cell < 46 ? 0 : cell < 64 ? 1 : 2);
    return cell < 19 ? "" : [`<b>${k}</b>`, ...words.map((word) => plain(clip(word, letters)))].join("<br>");
  });
  const size = data.topics.map((topic) => fill * cell * (0.55 + 0.45 * Math.sqrt(topic.share / largest)));
  return { text, size, font };
}

async function drawBubbles(id, at, fill, lines = []) {
  const [xs, ys] = [0, 1].map((axis) => at.map((point) => point[axis]));
  const [across, up] = [xs, ys].map((values) => Math.max(...values) + 1.1);
  const width = byId(id).clientWidth;
  const cell = Math.min(width / across, Math.max(innerHeight - 200, 520) / up, 150);
  const look = bubbleLook(cell, fill);
  const bubbles = {
    x: xs, y: ys, mode: "markers+text", text: look.text, textfont: { size: look.font },
    customdata: data.topics.map((_, k) => k),
    marker: { size: look.size, opacity: 1, line: { color: "#8d9cab", width: 0.7 }, ...bubbleColours() },
    hoverinfo: "text",
    hovertext: data.topics.map((topic, k) =>
      `<b>${k} ${plain(topic.name)}</b> ${percent(topic.share)}<br>${plain(topic.top.slice(0, 6).join(", "))}`),
  };
  const spare = (width / cell - across) / 2;
  await draw(id, [...lines, bubbles], {
    height: cell * up,
    margin: { l: 0, r: 0, t: 0, b: 0 },
    dragmode: matchMedia("(pointer: fine)").matches ? "zoom" : false,
    xaxis: { visible: false, range: [-0.55 - spare, across - 0.55 + spare] },
    yaxis: { visible: false, range: [-0.55, up - 0.55], scaleanchor: "x" },
  });
  openOnClick(id, (point) => point.customdata);
  byId(id).removeAllListeners("plotly_relayout");
  byId(id).on("plotly_relayout", () => {
    const [left, right] = byId(id).layout.xaxis.range;
    const { text, size, font } = bubbleLook(Math.min(width / (right - left), 200), fill);
    Plotly.restyle(id, { text: [text], "marker.size": [size], "textfont.size": font }, [lines.length]);
  });
}

function showOverview() {
  drawBubbles("map", data.topics.map((topic) => topic.at), 1);
}

function showGraph() {
  const lines = [[0, 0.35, 1.2], [0.35, 0.5, 2.6], [0.5, 1.01, 4.5]].map(([low, high, width]) => {
    const arcs = data.graph.edges.filter(([, , r]) => r >= low && r < high).map((edge) => edge[3]);
    const [x, y] = [0, 1].map((axis) => arcs.flatMap((points) => [...points[axis], null]));
    return { x, y, mode: "lines", hoverinfo: "skip", line: { width, color: "rgba(90,110,130,.5)", shape: "spline" } };
  });
  drawBubbles("network", data.graph.at, 0.84, lines);
}

async function showTime() {
  const { x, labels, topics } = data.time;
  const eras = topics.map((_, k) => era(k));
  const order = topics.map((_, k) => k).sort((a, b) => eras[a] - eras[b]);
  const letters = byId("heat").clientWidth < 600 ? 16 : 36;
  const y = order.map((_, i) => i);
  const heat = {
    type: "heatmap", x, y, showscale: false, ygap: 1, zmin: 0, zmax: 1, hoverinfo: "text",
    colorscale: [[0, "#f7fafc"], [0.5, "#9cc7e6"], [1, "#0b4f80"]],
    z: order.map((k) => {
      const peak = Math.max(...topics[k].prevalence) || 1;
      return topics[k].prevalence.map((share) => share / peak);
    }),
    text: order.map((k) => topics[k].prevalence.map((share, t) => `${k}, ${labels[t]}: ${percent(share)}`)),
  };
  const height = 130 + Math.max(15, Math.min(28, 560 / order.length)) * order.length;
  await draw("heat", [heat, documentBars("y2")], {
    height,
    xaxis: { ...timeAxis(), side: "top", anchor: "y2" },
    yaxis: {
      domain: [0, 1 - 70 / height], range: [order.length - 0.5, -0.5], showgrid: false, ticks: "",
      tickvals: y, ticktext: order.map((k) => `${plain(clip(label(k), letters))}\u200e <b>${k}</b>`),
      tickfont: { size: 11 }, ticklabelstandoff: 4,
    },
    yaxis2: { domain: [1 - 60 / height, 1], tickvals: [Math.max(...data.time.documents) / 2], ticktext: ["documents"], showgrid: false },
  });
  openOnClick("heat", (point) => (point.curveNumber ? undefined : order[point.y]));
}

function showCorpus() {
  const { ranks, frequencies, words, edges, lengths } = data.corpus;
  const hovertemplate = "%{text}: rank %{x:,}, in %{y:,} documents<extra></extra>";
  draw("frequencies", [{ x: ranks, y: frequencies, text: words.map(plain), mode: "lines", hovertemplate }], {
    xaxis: titled("rank of the term", { type: "log", dtick: 1 }),
    yaxis: titled("documents", { type: "log", dtick: 1 }),
  });
  const steps = { x: edges, y: [...lengths, lengths.at(-1)], mode: "lines", line: { shape: "hv" }, fill: "tozeroy" };
  draw("lengths", [{ ...steps, hovertemplate: "from %{x:,} words: %{y:,} documents<extra></extra>" }], {
    xaxis: titled("words", { type: "log" }),
    yaxis: titled("documents", { rangemode: "tozero" }),
  });
}

function showTraining() {
  draw("convergence", data.convergence.map((curve) => ({ ...curve, mode: "lines+markers" })), {
    showlegend: true,
    xaxis: titled("passes over the corpus"),
    yaxis: titled("perplexity"),
  });
}
