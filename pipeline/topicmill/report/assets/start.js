// Unpack the data, and show the view that the address names.

const VIEWS = {
  overview: showOverview, topic: showTopic, time: showTime,
  graph: showGraph, corpus: showCorpus, training: showTraining,
};

function route() {
  const [view, number] = location.hash.slice(1).split("-");
  state.view = byId(`view-${view}`) ? view : "overview";
  if (/^\d+$/.test(number) && Number(number) < data.topics.length) state.topic = Number(number);
  for (const section of document.querySelectorAll("main > section")) {
    section.hidden = section.id !== `view-${state.view}`;
  }
  markChosen();
  VIEWS[state.view]();
}

async function start() {
  const bytes = Uint8Array.from(atob(byId("data").textContent), (c) => c.charCodeAt(0));
  data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const shares = data.topics.map((topic) => topic.share);
  state.topic = shares.indexOf(Math.max(...shares));
  byId("search").addEventListener("input", () => {
    listTopics();
    if (state.view === "overview" || state.view === "graph") VIEWS[state.view]();
  });
  byId("order").addEventListener("change", listTopics);
  byId("relevance").addEventListener("input", drawWords);
  byId("trend")?.addEventListener("change", drawTopicTime);
  addEventListener("hashchange", () => {
    route();
    scrollTo(0, 0);
  });
  listTopics();
  route();
  let width = byId("page").clientWidth; // also changes when a scroll bar appears
  new ResizeObserver(() => {
    if (width !== (width = byId("page").clientWidth)) requestAnimationFrame(route);
  }).observe(byId("page"));
  document.body.dataset.ready = "true";
}

start();
