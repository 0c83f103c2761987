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

function label(claim) {
  return node("b", "", claim.type ? `${claim.verdict} (${claim.type})` : claim.verdict);
}

function opensEvidence(element, claim, detail) {
  element.tabIndex = 0;
  element.setAttribute("role", "button");
  element.title = claim.verdict;
  element.onclick = () => {
    detail.hidden = false;
    detail.replaceChildren(
      node("p", claim.verdict, label(claim), `: ${claim.why}`),
      ...claim.evidence.map(([where, stance, text]) =>
        node("p", stance, node("span", "muted", `${where}, ${stance}: `), text)),
    );
    detail.scrollIntoView({ block: "nearest" });
  };
  element.onkeydown = (event) => event.key === "Enter" && element.click();
  return element;
}

// markup.py describes the pieces.
function responseNode({ claims, pieces }, detail) {
  const open = [node("div", "response")];
  for (const piece of pieces) {
    const parent = open.at(-1);
    const claim = claims[piece.claim ?? piece.why];
    if (piece.close) open.pop();
    else if (piece.open) {
      open.push(parent.appendChild(node(piece.open, "")));
      for (const name of ["title", "start"]) if (name in piece) open.at(-1).setAttribute(name, piece[name]);
    } else if (!claim) parent.append(piece.text);
    else if ("why" in piece) parent.append(node("small", `why ${claim.verdict}`, label(claim), ` ${claim.why}`));
    else {
      if (parent.lastChild?.claim !== claim) {
        const span = opensEvidence(node("span", `claim ${claim.verdict}`), claim, detail);
        parent.append(Object.assign(span, { claim }));
      }
      parent.lastChild.append(piece.fault ? node("mark", "", piece.text) : piece.text);
    }
  }
  return open[0];
}

function turnsNode(turns) {
  return node("details", "", node("summary", "muted", turns.length > 1 ? `Conversation, ${turns.length} turns` : "Whole prompt"),
    ...turns.map(([role, text]) => node("p", "", node("b", "", `${role}: `), text)));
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
    answer.turns.length ? turnsNode(answer.turns) : "",
    answer.prompt ? node("h3", "", answer.prompt) : "",
    ...answer.checks.flatMap((check) =>
      [answer.checks.length > 1 ? node("b", "muted", check.method) : "", responseNode(check, detail)]),
    detail,
    node("p", "muted", answer.notes.join(" ")));
}

function browse() {
  const more = document.getElementById("more");
  for (const answer of data) {
    answer.types = answer.checks.flatMap((check) => check.claims.map((claim) => claim.type)).filter(Boolean);
    const response = answer.checks[0].pieces.map((piece) => piece.text ?? (piece.open === "br" ? " " : "")).join("");
    answer.text = [answer.id, answer.prompt, response].join(" ").toLowerCase();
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
