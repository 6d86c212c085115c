// What all views draw with. Users' text reaches the page as text nodes, or through plain().
"use strict";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const state = { view: "overview", topic: 0, hits: null };
let data;

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
const clip = (text, most) => {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
};
// Plotly reads tags and %{...} in labels.
const plain = (text) => text.replace(/[&<>%]/g, (c) => `&#${c.charCodeAt(0)};`);
const label = (k) => data.topics[k].name || data.topics[k].top.slice(0, 3).join(", ");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Isolated, so that right-to-left words do not reorder what is around them.
const isolated = (text) => element("bdi", {}, text);
const wordList = (words) => words.flatMap((word, i) => [i ? ", " : "", isolated(word)]);

function topicEntry(k, value, fraction = 0) {
  const topic = data.topics[k];
  const name = topic.name ? [element("b", {}, isolated(topic.name)), " "] : [];
  const bar = element("span", { className: "bar" });
  bar.style.width = `${100 * fraction}%`;
  return element(
    "a",
    { className: "entry", href: `#topic-${k}`, title: topic.top.join(", ") },
    element("span", { className: "badge" }, k),
    element("span", { className: "words" }, ...name, ...wordList(topic.top.slice(0, 6))),
    element("span", { className: "value" }, value),
    fraction ? bar : "",
  );
}

function documentTitle({ title, link, time }) {
  const name = element("b", {}, isolated(title));
  const shown = link ? element("a", { href: link, target: "_blank", rel: "noreferrer" }, name) : name;
  const isNew = time && !title.includes(time);
  return [shown, isNew ? element("span", { className: "note" }, ` ${time}`) : ""];
}

function draw(id, traces, layout) {
  const base = {
    height: 320,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1c2733" },
    colorway: COLOURS,
    showlegend: false,
    dragmode: false,
    hoverlabel: { bgcolor: "white", bordercolor: "#c3ccd6", font: { color: "#1c2733" } },
  };
  const all = { ...base, ...layout, width: byId(id).clientWidth };
  for (const name of Object.keys(all).filter((key) => /^[xy]axis/.test(key))) {
    all[name] = { automargin: true, gridcolor: "#eef1f4", zeroline: false, ...all[name] };
  }
  return Plotly.react(id, traces, all, { displayModeBar: false, showTips: false });
}

const titled = (text, axis = {}) => ({ title: { text, font: { size: 12 }, standoff: 8 }, ...axis });

function openOnClick(id, topicOf) {
  byId(id).removeAllListeners("plotly_click");
  byId(id).on("plotly_click", ({ points }) => {
    const k = topicOf(points[0]);
    if (k !== undefined) location.hash = `topic-${k}`;
  });
}

function timeAxis() {
  const { kind } = data.time;
  const type = kind === "date" ? "date" : "linear";
  return titled(kind === "order" ? "slice, in order of page id" : "", { type, showgrid: false });
}

function documentBars(yaxis) {
  const { x, documents, labels } = data.time;
  const hovertemplate = "%{customdata}: %{y:,} documents<extra></extra>";
  const marker = { color: "#b8c2cc" };
  return { type: "bar", x, y: documents, customdata: labels, yaxis, marker, hovertemplate, showlegend: false };
}
