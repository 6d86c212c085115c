// The list of topics, and the search that narrows it.

const MOST_COMPLETIONS = 5;
const MOST_TITLES = 20;
const fold = (text) => text.normalize("NFKC").toLowerCase().replaceAll("ß", "ss").replaceAll("ς", "σ");
const pairs = (flat) => flat.flatMap((k, i) => (i % 2 ? [] : [[k, flat[i + 1] / 100]]));
let folded;

// The term that a word is, or else the commonest terms that begin with it.
function termsLike(word) {
  const exact = folded.words.indexOf(word);
  if (exact >= 0) return [exact];
  const found = [];
  for (let term = 0; term < folded.words.length && found.length < MOST_COMPLETIONS; term++) {
    if (folded.words[term].startsWith(word)) found.push(term);
  }
  return found;
}

function search(query) {
  folded ??= { words: data.vocabulary.words.map(fold), titles: data.titles.map((one) => fold(one.title)) };
  const phrase = termsLike(query);
  const terms = phrase.length ? phrase : query.split(" ").flatMap(termsLike);
  const hits = new Map();
  for (const [k, share] of terms.flatMap((term) => pairs(data.vocabulary.topics[term]))) {
    hits.set(k, (hits.get(k) ?? 0) + share / terms.length);
  }
  const named = new Set();
  data.topics.forEach((topic, k) => {
    if (String(k) === query || fold(topic.name).includes(query)) named.add(k);
  });
  const titles = [...folded.titles.keys()]
    .filter((i) => folded.titles[i].includes(query))
    .sort((a, b) => folded.titles[a].length - folded.titles[b].length || folded.titles[a].localeCompare(folded.titles[b]));
  return { terms, hits, named, titles };
}

function listTopics() {
  const query = fold(byId("search").value).trim().replace(/\s+/g, " ");
  if (byId("title-limit")) byId("title-limit").hidden = !query;
  byId("results").scrollTop = 0;
  if (query) listMatches(search(query));
  else listAll();
  markChosen();
}

function listAll() {
  const key = byId("order").value;
  const order = [...data.topics.keys()];
  if (key !== "number") order.sort((a, b) => data.topics[b][key] - data.topics[a][key]);
  const largest = Math.max(...data.topics.map((topic) => topic.share));
  state.hits = null;
  byId("found").replaceChildren();
  byId("titles").replaceChildren();
  byId("list").replaceChildren(...order.map((k) => {
    const { share, npmi } = data.topics[k];
    return topicEntry(k, key === "npmi" ? (npmi?.toFixed(2) ?? "") : percent(share), share / largest);
  }));
}

function listMatches({ terms, hits, named, titles }) {
  const byWord = [...hits].filter(([k]) => !named.has(k)).sort((a, b) => b[1] - a[1]);
  state.hits = new Map([...byWord, ...[...named].map((k) => [k, 1])]);
  const words = wordList(terms.map((term) => data.vocabulary.words[term]));
  const nothing = named.size || titles.length ? [] : ["Nothing matches."];
  byId("found").replaceChildren(...(terms.length ? ["Where the uses of ", ...words, " go:"] : nothing));
  byId("list").replaceChildren(
    ...[...named].map((k) => topicEntry(k, "")),
    ...byWord.map(([k, share]) => topicEntry(k, percent(share), share)),
  );
  const chip = ([k, share]) => element(
    "a", { className: "chip", href: `#topic-${k}` }, `${percent(share)} · ${k} `, isolated(clip(label(k), 22)),
  );
  byId("titles").replaceChildren(
    titles.length ? element("h3", {}, `Titles (${titles.length.toLocaleString("en")})`) : "",
    ...titles.slice(0, MOST_TITLES).map((i) => element(
      "div", {}, ...documentTitle(data.titles[i]), element("p", {}, ...pairs(data.titles[i].topics).map(chip)),
    )),
  );
}

function markChosen() {
  for (const link of document.querySelectorAll("#list a, nav a")) {
    const isTopic = state.view === "topic" && link.hash === `#topic-${state.topic}`;
    link.ariaCurrent = isTopic || link.hash === `#${state.view}` ? "true" : null;
  }
}
