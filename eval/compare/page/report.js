// The grid of episodes, and the view of one. Stored text is only ever added as text nodes.
"use strict";

const PAGE_ROWS = 50;
const byId = (id) => document.getElementById(id);
const { runs, groupOf, rows: stored } = JSON.parse(byId("data").textContent);
const rows = stored.map(([id, task, instruction, cells]) => ({ id, task, instruction, cells }));
const filters = byId("filters").elements;
let page = 0;
let awaited = null;

function make(tag, attributes = {}, ...children) {
  const isShape = ["svg", "polyline", "circle", "text"].includes(tag);
  const node = isShape ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child !== null));
  return node;
}

const spoken = (name) => name.replaceAll("_", " ");
const verdictOf = ([success]) => (success === null ? "none" : success ? "won" : "lost");

function chip(cell, run, row, prefix = "") {
  const words = cell[1] ? spoken(cell[1]) : { none: "no verdict", won: "won", lost: "lost" }[verdictOf(cell)];
  const look = `chip ${verdictOf(cell)} ${groupOf[cell[1]] ?? ""}`;
  return make("a", { class: look, href: `#run=${run}&episode=${row.id}` }, prefix + words);
}

function passes(row) {
  const [task, verdict, cause, run] = ["task", "verdict", "cause", "run"].map((name) => filters[name].value);
  const fits = (cell) =>
    cell && (!verdict || verdictOf(cell) === verdict) && (!cause || [cell[1], groupOf[cell[1]]].includes(cause));
  const verdicts = row.cells.filter(Boolean).map(verdictOf);
  return (
    (!task || row.task === task) &&
    (run ? [row.cells[run]] : row.cells).some(fits) &&
    (!filters.disagree.checked || (verdicts.includes("won") && verdicts.includes("lost")))
  );
}

function drawGrid(wantedPage) {
  const passing = rows.filter(passes);
  page = wantedPage;
  const start = page * PAGE_ROWS;
  const shown = passing.slice(start, start + PAGE_ROWS);
  const lines = shown.map((row) =>
    make(
      "tr",
      {},
      make("td", {}, `${row.id} ${row.task}`),
      make("td", { class: "instruction" }, row.instruction),
      row.cells.map((cell, run) => make("td", {}, cell && chip(cell, run, row))),
    ),
  );
  byId("grid").tBodies[0].replaceChildren(...lines);
  byId("count").value = shown.length ? `${start + 1} to ${start + shown.length} of ${passing.length}` : "No episode fits";
  byId("earlier").disabled = page === 0;
  byId("later").disabled = start + PAGE_ROWS >= passing.length;
}

function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const run = Number(address.get("run"));
  const row = rows.find((each) => each.id === address.get("episode") && each.cells[run]);
  byId("details").replaceChildren();
  awaited = row ? `media/${run}/${row.id}` : null;
  if (!row) return byId("episode").close();
  byId("title").textContent = `Episode ${row.id}, ${row.task}`;
  const tabs = row.cells.map((cell, other) => cell && chip(cell, other, row, `${runs[other]}: `));
  tabs[run].setAttribute("aria-current", "true");
  byId("tabs").replaceChildren(...tabs.filter(Boolean));
  const script = make("script", { src: `${awaited}/episode.js` });
  script.onload = () => script.remove();
  script.onerror = () => byId("details").replaceChildren("The folder media/ is missing. Keep it beside this page.");
  document.head.append(script);
  if (!byId("episode").open) byId("episode").showModal();
}

// Each episode.js calls this.
function showEpisode(place, episode) {
  if (place !== awaited) return;
  const video = episode.video
    ? make("video", { src: episode.video, controls: "", muted: "", playsinline: "", preload: "auto" })
    : make("p", { class: "faint" }, "The run has no video of it. Repeat its command with video=all, and compare again.");
  byId("details").replaceChildren(
    make("p", { class: "order" }, episode.instruction),
    make("p", {}, `${episode.verdict}. Played by ${episode.player}.`, episode.error && ` ${episode.error}`),
    video,
    ...episode.turns.map((turn, index) => turnView(turn, index + 1, episode.isModel)),
  );
}

function turnView(turn, number, isModel) {
  const tokens = turn.completion_tokens === null ? "" : `, ${turn.completion_tokens} tokens`;
  const facts = `${turn.reading}${turn.cut_off ? ", cut off" : ""}${tokens}, ${turn.seconds.toFixed(1)} s`;
  const others = turn.images.filter((image) => image !== turn.view).map((src) => thumbnail(src, ""));
  const answers = turn.calls.flatMap((call) => call.images.map((src) => thumbnail(src, shortened(call.reply))));
  return make(
    "article",
    {},
    make("h3", {}, `Turn ${number} `, make("span", { class: "faint" }, facts)),
    make(
      "div",
      { class: "turn" },
      make("div", {}, turn.view && planPicture(turn, isModel), make("div", { class: "thumbnails" }, others, answers)),
      make("div", {}, make("h4", {}, "Raw reply"), make("pre", { class: "reply" }, turn.reply)),
      make("div", {}, make("h4", {}, "Parsed plan, and each result"), planList(turn)),
    ),
    turn.reasoning && folded("Reasoning", turn.reasoning),
    folded("Prompt", turn.prompt),
    turn.calls.map((call, index) =>
      folded(`Call ${index + 1} to the model`, [call.prompt, call.reasoning, call.reply].filter(Boolean).join("\n\n---\n\n")),
    ),
  );
}

function folded(title, text) {
  return make("details", {}, make("summary", {}, title), make("pre", { class: "prompt" }, text));
}

function shortened(text) {
  return text.length > 120 ? `${text.slice(0, 120)}…` : text;
}

function thumbnail(src, words) {
  return make("figure", {}, make("img", { src, alt: "An image that the model got", loading: "lazy" }), make("figcaption", {}, words));
}

function planPicture(turn, isModel) {
  // A pose outside the picture is drawn at its edge. Actions at one place share a label.
  const points = turn.path.map((point) => point.map((value) => Math.min(Math.max(value, 1), 99)));
  const labels = new Map();
  points.forEach((point, index) => labels.set(String(point), [...(labels.get(String(point)) ?? []), index + 1]));
  const marks = points.map(([cx, cy], index) =>
    make("circle", { cx, cy, r: 1.1, class: turn.plan[index][6] ? "open" : "closed" }),
  );
  const numbers = [...labels].map(([point, own]) => {
    const [x, y] = point.split(",").map(Number);
    const place = { x: x > 80 ? x - 2 : x + 2, y: Math.min(y + 4, 98), "text-anchor": x > 80 ? "end" : "start" };
    return make("text", place, own.join(","));
  });
  const overlay = make("svg", { viewBox: "0 0 100 100" }, make("polyline", { points: points.join(" ") }), marks, numbers);
  const seen = isModel ? "What the model saw" : "What a model would have seen";
  return make(
    "figure",
    { class: "plan" },
    make("div", {}, make("img", { src: turn.view, alt: seen, loading: "lazy" }), overlay),
    make("figcaption", {}, seen + (points.length ? ", with the plan. A filled dot closes the gripper." : ".")),
  );
}

function planList(turn) {
  if (turn.plan === null) return make("p", { class: "refusal" }, `Refused: ${turn.refusal}`);
  if (!turn.plan.length) return make("p", {}, "The plan is empty, which gives up.");
  const steps = turn.plan.map((action, index) =>
    make("li", {}, make("code", {}, `[${action.join(", ")}]`), " ", turn.results[index] ?? "Not executed."),
  );
  return make("ol", {}, steps);
}

byId("filters").addEventListener("change", () => drawGrid(0));
byId("earlier").addEventListener("click", () => drawGrid(page - 1));
byId("later").addEventListener("click", () => drawGrid(page + 1));
byId("close").addEventListener("click", () => byId("episode").close());
// An address that names nothing on the page, so that it does not scroll.
byId("episode").addEventListener("close", () => awaited && !byId("episode").open && location.replace("#closed"));
byId("episode").addEventListener("click", (event) => {
  const { left, right, top, bottom } = byId("episode").getBoundingClientRect();
  const isOutside = event.x < left || event.x > right || event.y < top || event.y > bottom;
  if (isOutside && event.target === byId("episode")) byId("episode").close();
});
document.querySelectorAll(".stack").forEach((stack, run) => {
  for (const part of stack.children) {
    part.addEventListener("click", () => {
      byId("filters").reset();
      filters.cause.value = part.dataset.cause;
      filters.run.value = run;
      drawGrid(0);
      byId("episodes").scrollIntoView();
    });
  }
});
window.addEventListener("hashchange", followAddress);
// After a reload the browser restores the filters late.
window.addEventListener("pageshow", () => drawGrid(0));
followAddress();
