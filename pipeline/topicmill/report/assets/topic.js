// One topic.

function showTopic() {
  const k = state.topic;
  const topic = data.topics[k];
  const title = topic.name ? [isolated(topic.name)] : wordList(topic.top.slice(0, 4));
  byId("topic-title").replaceChildren(`Topic ${k}: `, ...title);
  const fact = (text, title) => element("span", { title }, text);
  byId("topic-facts").replaceChildren(
    `${percent(topic.share)} of the corpus`,
    topic.npmi === null ? "" : fact(` · coherence ${topic.npmi.toFixed(2)}`,
      "NPMI of its leading words: 0 if they meet by chance, 1 if always together"),
    fact(` · exclusivity ${topic.exclusivity.toFixed(2)} `, "How far its leading words belong to it alone"),
    ...topic.flags.map(([flag, title]) => element("span", { className: "chip flag", title }, flag)),
  );
  byId("documents")?.replaceChildren(...topic.documents.map((one) => element(
    "li",
    {},
    element("span", { className: "chip", title: "The topic's share of it" }, percent(one.share)),
    ...documentTitle(one),
    element("p", { className: "note", dir: "auto" }, one.excerpt),
  )));
  byId("alike").replaceChildren(...topic.alike.map((other) => topicEntry(other, "")));
  byId("correlated")?.replaceChildren(
    ...data.graph.related[k].map(([other, r]) => topicEntry(other, `r = ${r.toFixed(2)}`)),
  );
  drawWords();
  if (data.time) drawTopicTime();
}

function drawWords() {
  const weight = Number(byId("relevance").value);
  const relevance = ([, own, overall]) => Math.log(own) - (1 - weight) * Math.log(overall);
  const words = [...data.topics[state.topic].words]
    .sort((a, b) => relevance(b) - relevance(a))
    .slice(0, data.wordsShown);
  const y = words.map((_, i) => i);
  const bars = (column, name, color, width) => ({
    type: "bar", orientation: "h", name, y, width, marker: { color },
    x: words.map((word) => 1000 * word[column]),
    hovertemplate: `%{x:.3r} in 1,000 ${name}<extra></extra>`,
  });
  draw("words", [bars(1, "in this topic", "#4a9ad1", 0.76), bars(2, "in the corpus", "#14293d", 0.24)], {
    height: 420,
    barmode: "overlay",
    showlegend: true,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    xaxis: titled("uses in 1,000 terms"),
    yaxis: {
      tickvals: y, ticktext: words.map(([word]) => plain(clip(word, 22))), showgrid: false,
      range: [words.length - 0.4, -0.6], ticklabelstandoff: 6, tickfont: { size: 13 },
    },
  });
}

function drawTopicTime() {
  const { x, labels, listed } = data.time;
  const own = data.time.topics[state.topic];
  const mode = x.length > 40 ? "lines" : "lines+markers";
  const share = {
    x, y: own.prevalence.map((value) => 100 * value), customdata: labels, mode, showlegend: false,
    fill: "tozeroy", fillcolor: "rgba(20,41,61,.1)", line: { color: "#14293d" }, marker: { size: 4 },
    hovertemplate: "%{customdata}: %{y:.2f}% of the slice<extra></extra>",
  };
  const words = own.paths[byId("trend").value].map(([word, path], i) => ({
    x, y: path.map((value) => 1000 * value), customdata: labels, mode, yaxis: "y2",
    name: plain(clip(word, 22)), line: { color: COLOURS[i] }, marker: { size: 4 },
    hovertemplate: "%{customdata}: %{y:.3r} in 1,000",
  }));
  draw("topic-time", [share, ...words, documentBars("y3")], {
    height: 440,
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom" },
    xaxis: { ...timeAxis(), anchor: "y3" },
    yaxis2: titled("uses in 1,000", { domain: [0.52, 1], rangemode: "tozero" }),
    yaxis: titled("share (%)", { domain: [0.19, 0.46], rangemode: "tozero" }),
    yaxis3: titled("documents", { domain: [0, 0.13], nticks: 3 }),
  });
  byId("slices").replaceChildren(...listed.map((t, i) => element(
    "tr", {}, element("th", {}, labels[t]), element("td", {}, ...wordList(own.words[i])),
  )));
}
