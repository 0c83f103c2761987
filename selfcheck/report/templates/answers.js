"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const list = document.getElementById("answers");
const filters = document.getElementById("filters");
const PAGE = 25;

// Users' text only ever becomes text nodes.
function node(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function claimNode(claim, detail) {
  const words = claim.words.map(([text, atFault]) => (atFault ? node("mark", "", text) : text));
  const span = node("span", `claim ${claim.verdict}`, ...words);
  span.tabIndex = 0;
  span.setAttribute("role", "button");
  span.title = claim.verdict;
  span.onclick = () => {
    const label = claim.type ? `${claim.verdict} (${claim.type})` : claim.verdict;
    detail.hidden = false;
    detail.replaceChildren(
      node("p", claim.verdict, node("b", "", label), `: ${claim.why}`),
      ...claim.evidence.map(([where, stance, text]) =>
        node("p", stance, node("span", "muted", `${where}, ${stance}: `), text)),
    );
  };
  span.onkeydown = (event) => event.key === "Enter" && span.click();
  return span;
}

function answerNode(answer) {
  const facts = [answer.run, answer.score === null ? answer.status : `score ${answer.score.toFixed(2)}`, answer.id];
  const tags = Object.entries(answer.tags).map(([tag, value]) => `${tag}: ${value}`);
  const known = answer.label === null ? "" : `labelled ${answer.label ? "hallucinated" : "sound"}`;
  const labels = [...facts, known, ...tags].filter(Boolean).map((text) => node("span", "", text));
  const detail = node("div", "evidence");
  detail.hidden = true;
  return node("article", "",
    node("header", "", node("span", `badge ${answer.decision}`, answer.decision), ...labels),
    answer.prompt ? node("h3", "", answer.prompt) : "",
    ...answer.checks.map(([method, pieces]) => node("p", "",
      answer.checks.length > 1 ? node("b", "", `${method}: `) : "",
      ...pieces.map((piece) => (typeof piece === "string" ? piece : claimNode(piece, detail))))),
    detail,
    node("p", "muted", answer.notes.join(" ")));
}

function browse() {
  const more = document.getElementById("more");
  const pieces = (answer) => answer.checks.flatMap(([, found]) => found);
  const textOf = (piece) => piece.words?.map(([text]) => text).join("") ?? piece;
  for (const answer of data) {
    answer.types = pieces(answer).map((piece) => piece.type).filter(Boolean);
    answer.text = [answer.id, answer.prompt, ...pieces(answer).map(textOf)].join(" ").toLowerCase();
  }
  for (const type of new Set(data.flatMap((answer) => answer.types))) filters.elements.type.add(new Option(type));
  let matching = [];
  more.onclick = () => {
    const next = matching.slice(list.children.length, list.children.length + PAGE);
    list.append(...next.map((answer) => node("div", "group", answerNode(answer))));
    more.hidden = list.children.length >= matching.length;
  };
  filters.onsubmit = (event) => event.preventDefault();
  filters.oninput = () => {
    const wanted = Object.fromEntries(new FormData(filters));
    const [tag, value] = wanted.tag ? JSON.parse(wanted.tag) : [];
    matching = data.filter((answer) =>
      answer.text.includes(wanted.text.toLowerCase())
      && (!wanted.decision || answer.decision === wanted.decision)
      && (!wanted.status || answer.status === wanted.status)
      && (!wanted.type || answer.types.includes(wanted.type))
      && (!wanted.label || (answer.disagrees && wanted.label.includes(answer.label)))
      && (!wanted.tag || answer.tags[tag] === value));
    document.getElementById("count").textContent = `${matching.length} of ${data.length}`;
    list.replaceChildren();
    more.onclick();
  };
  filters.oninput();
}

if (filters) browse();
else list.append(...data.map((group) => node("div", "group", ...group.map(answerNode))));
