"use strict";
// Whatever a model or a program wrote enters the page through textContent alone.

const byId = (id) => document.getElementById(id);
const packs = new Map();
const LONGEST_DIFF = 2000;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function folded(title, open, ...children) {
  const details = Object.assign(element("details"), { open });
  details.append(element("summary", title), ...children);
  return details;
}

async function candidate(number) {
  const size = Number(byId("tree").dataset.pack);
  const index = Math.floor(number / size);
  const stored = byId(`pack-${index}`);
  if (stored && !packs.has(index)) {
    const bytes = Uint8Array.from(atob(stored.textContent), (c) => c.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    packs.set(index, new Response(stream).json());
  }
  return (await packs.get(index))?.[number % size];
}

// By the longest common subsequence of lines.
function difference(before, after) {
  const [a, b] = [before, after].map((text) => text.trimEnd().split("\n", LONGEST_DIFF));
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] =
        a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const shown = element("pre", "", "difference");
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) shown.append(element("div", `  ${a[i++]}`)), j++;
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1]))
      shown.append(element("div", `- ${a[i++]}`, "removed"));
    else shown.append(element("div", `+ ${b[j++]}`, "added"));
  }
  return shown;
}

function numbered(source) {
  const shown = element("pre", "", "numbered");
  shown.append(...source.trimEnd().split("\n").map((line) => element("div", line)));
  return shown;
}

function facts(c) {
  const list = element("dl");
  const links = (numbers) =>
    numbers.map((n) => Object.assign(element("a", n), { href: `#candidate-${n}` }));
  const rows = [
    ["drew on", links(c.parents)],
    ["repairs", links(c.repairs === null ? [] : [c.repairs])],
    ...Object.entries({ ...c.notes, diagnostics: c.feedback, error: c.error }).map(
      ([name, text]) => [name, text ? [text] : []],
    ),
  ];
  for (const [name, content] of rows.filter(([, content]) => content.length)) {
    const value = element("dd");
    value.append(...content);
    list.append(element("dt", name), value);
  }
  return list;
}

function conversation(call) {
  const turns = [...call.messages, { role: "reasoning", text: call.reply.reasoning }];
  turns.push({ role: `reply, from ${call.reply.model}`, text: call.reply.text });
  const parts = turns
    .filter((turn) => turn.text)
    .flatMap((turn) => [element("h4", turn.role), element("pre", turn.text, "prose")]);
  return folded(`Prompt and reply: ${call.step} (${call.role})`, false, ...parts);
}

async function show(number) {
  const c = await candidate(number);
  if (!c) return;
  const parent = c.parent === null ? null : await candidate(c.parent);
  const score = c.fitness === null ? c.status : `training fitness ${c.fitness.toPrecision(5)}`;
  const parts = [element("h3", `Program ${number}: ${c.operator}, ${score}`), facts(c)];
  const changed = c.source && parent?.source;
  if (changed)
    parts.push(folded(`Changes from ${c.parent}`, true, difference(parent.source, c.source)));
  if (c.source) parts.push(folded("Code", !changed, numbered(c.source)));
  byId("candidate").replaceChildren(...parts, ...c.calls.map(conversation));
  byId("number").value = number;
  const node = document.querySelector(`circle[data-number="${number}"]`);
  for (const axis of ["cx", "cy"]) byId("marker").setAttribute(axis, node?.getAttribute(axis) ?? -99);
}

function zoom() {
  const frame = byId("tree").parentElement;
  const middle = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
  byId("tree").style.width = `${100 * byId("zoom").value}%`;
  frame.scrollLeft = middle * frame.scrollWidth - frame.clientWidth / 2;
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const linked = target.getAttribute("href")?.match(/^#candidate-(\d+)$/);
  if (target.dataset.number) show(Number(target.dataset.number));
  if (linked) {
    event.preventDefault();
    show(Number(linked[1])).then(() => byId("candidate").scrollIntoView());
  }
});

for (const [index, link] of document.querySelectorAll("a.save").entries()) {
  link.href = link.closest("figure").querySelector("img").src;
  link.download = `figure-${index + 1}.svg`;
}

if (byId("tree")) {
  byId("zoom").addEventListener("input", zoom);
  byId("number").addEventListener("change", () => show(Number(byId("number").value)));
  show(Number(byId("number").value));
}
