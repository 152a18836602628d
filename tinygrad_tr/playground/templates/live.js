// When a setting changes, each part of the page is asked for anew: the first at once, the rest at rest.
const form = document.querySelector("form"), parts = all(document, "main > section"), [first] = parts;
const lang = document.documentElement.lang, due = new Set();
const PATIENCE = 250, REST = 200; // ms before a newer request supersedes; before the other parts follow
// What each control held in its last good run, for one that goes and comes back.
const earlier = JSON.parse(sessionStorage[`earlier ${location.pathname}`] ?? "{}");
let good = null; // the settings of the run that is shown
let turn = 0, changes = 0, sent = -Infinity, timer, complaint;

function ask(wanted, wait = 0) {
  for (const part of wanted) due.add(part), part.setAttribute("aria-busy", true);
  changes++;
  clearTimeout(timer);
  timer = setTimeout(refresh, Math.max(wait, sent + PATIENCE - performance.now()));
}

async function request(name, settings, headers = {}) {
  const answer = await fetch(`${location.pathname}/${name}?lang=${lang}&${settings}`, { headers })
    .then(response => response.json()).catch(() => null);
  document.getElementById("offline").hidden = !!answer;
  return answer ?? { problems: {} };
}

async function refresh() {
  const part = parts.find(part => due.has(part)), mine = ++turn, asked = changes;
  if (!part) return remember();
  sent = part === first ? performance.now() : -Infinity;
  const settings = part === first ? new URLSearchParams({ ...earlier, ...Object.fromEntries(new FormData(form)) }) : good;
  const answer = await request(part.id, settings, { Page: form.dataset.page, Turn: mine });
  if (mine !== turn) return;
  sent = -Infinity;
  if (answer.controls) reconcile(answer.controls);
  if (answer.html) swap(part, answer.html);
  if (answer.html && part === first) {
    good = new URLSearchParams(answer.address);
    for (const { dataset: { name } } of form.children) good.has(name) ? earlier[name] = good.get(name) : delete earlier[name];
    for (const other of parts.slice(1)) due.add(other), other.setAttribute("aria-busy", true);
  }
  if (part === first || !answer.html) complain(answer.problems ?? {});
  part.classList.toggle("stale", !answer.html);
  if (asked === changes) due.delete(part), part.removeAttribute("aria-busy");
  clearTimeout(timer);
  timer = setTimeout(refresh, part === first && !due.has(first) ? REST : 0);
  if (part === first && !due.has(first)) remember();
}

// The address always reopens the run that is shown.
function remember() {
  if (!good) return;
  history.replaceState(null, "", `?lang=${lang}${good.size ? "&" : ""}${good}`.replaceAll("%2C", ","));
  const other = document.getElementById("language");
  other.search = `lang=${other.lang}&${good}`;
  sessionStorage[location.pathname] = good;
  sessionStorage[`earlier ${location.pathname}`] = JSON.stringify(earlier);
  linkTabs();
}

// Each tab comes back as it was left.
function linkTabs() {
  for (const link of all(document, "header nav a")) link.search = `lang=${lang}&${sessionStorage[link.pathname] ?? ""}`;
}

// A stepper that the reader has moved keeps its place, and the focus stays where it was.
function swap(part, html) {
  const focusable = () => all(part, "button, input, summary, [tabindex]"), focused = focusable().indexOf(document.activeElement);
  const places = all(part, ".stepper:not([data-steps]) .controls input").filter(slider => slider.value !== slider.defaultValue)
    .map(slider => [slider.closest(".stepper").id, slider.value]);
  for (const stepper of all(part, ".stepper")) clearInterval(stepper.playing);
  part.innerHTML = html;
  for (const [id, at] of places) all(part, `#${id} .controls input`).forEach(slider => { slider.value = at; });
  start(part);
  focusable()[focused]?.focus({ preventScroll: true });
}

// Controls come and go with the settings. Those that stay are left alone.
function reconcile(html) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content.children;
  const old = new Map([...form.children].map(control => [control.dataset.key, control]));
  const wanted = [...fresh].map(control => old.get(control.dataset.key) ?? control);
  for (const control of old.values()) if (!wanted.includes(control)) control.remove();
  wanted.forEach((control, i) => {
    if (form.children[i] !== control) form.insertBefore(control, form.children[i] ?? null), align(control);
  });
}

// A number that is half typed is no mistake yet, so a message waits a moment.
function complain(problems) {
  const update = () => {
    for (const control of form.children) {
      const message = control.querySelector(".alarm"), text = problems[control.dataset.name];
      const appears = text && message.hidden;
      Object.assign(message, { hidden: !text, textContent: text ?? "" });
      control.querySelector("[name]").setAttribute("aria-invalid", !!text);
      if (appears) form.parentElement.open = true, message.scrollIntoView({ block: "nearest" });
    }
  };
  clearTimeout(complaint);
  if (Object.keys(problems).length) complaint = setTimeout(update, 400);
  else update();
}

// A slider stands at the stop nearest to the number beside it.
function align(control) {
  const slider = control.querySelector("[data-stops]"), { value } = control.querySelector("[name]");
  if (!slider || isNaN(value)) return;
  const gaps = slider.dataset.stops.split(" ").map(stop => Math.abs(stop - value));
  slider.value = gaps.indexOf(Math.min(...gaps));
  slider.ariaValueText = value;
}

// The field may also hold rows and questions that are not shown now. "Bought" ends a customer's row.
function tick(control, field) {
  const rows = field.getAttribute("aria-invalid") === "true" ? [] : field.value.split(","), tail = +(field.name === "answers");
  all(control, "tr").slice(1).forEach((row, i) => {
    const bits = all(row, "input").map(box => +box.checked).join(""), width = bits.length - tail, old = rows[i] ?? "";
    rows[i] = bits.slice(0, width) + old.slice(width, old.length - tail) + bits.slice(width);
  });
  field.value = rows.join();
}

function editPoints(edit) {
  const points = form.elements.points;
  points.value = edit(points.value.split("\n").filter(line => line.trim())).join("\n");
  ask([first]);
}

form.onsubmit = event => event.preventDefault();
form.oninput = ({ target }) => {
  const control = target.closest(".control"), field = control.querySelector("[name]");
  if (target.dataset.stops) field.value = +target.dataset.stops.split(" ")[target.value];
  if (target.type === "checkbox") tick(control, field);
  if (field.name === "steps" && form.elements.at) form.elements.at.value = ""; // to show the new end
  align(control);
  ask([first]);
};

addEventListener("click", event => {
  const { keep } = event.target.dataset, plane = event.target.closest(".placing .axes");
  if (keep) editPoints(lines => lines.slice(0, +keep));
  if (!plane || !form.elements.points) return;
  const box = plane.getBoundingClientRect();
  const shares = { x: (event.clientX - box.left) / box.width, y: (box.bottom - event.clientY) / box.height };
  const place = Object.entries(shares).map(([axis, share]) => {
    const [low, high] = plane.dataset[axis].split(" ").map(Number);
    return +Math.max(-1, Math.min(1, low + share * (high - low))).toFixed(2);
  });
  editPoints(lines => [...lines, [...place, form.elements.pen.value].join(" ")]);
});

// The step that the timeline rests on is the one that is opened.
addEventListener("moved", ({ target }) => {
  if (!target.dataset.steps) return;
  good.set("at", form.elements.at.value = target.dataset.steps.split(" ")[position(target)]);
  ask([document.getElementById("step"), ...all(document, "#run.stale")], REST);
});

document.getElementById("save").onclick = async ({ target }) => {
  if (!good || target.hasAttribute("aria-busy")) return;
  target.setAttribute("aria-busy", true);
  const { html, problems } = await request("saved", good);
  target.removeAttribute("aria-busy");
  if (!html) return complain(problems);
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: `${location.pathname.slice(1)}.html` }).click();
};

if (sessionStorage.dark) darken(sessionStorage.dark === "true");
theme.addEventListener("click", () => { sessionStorage.dark = theme.getAttribute("aria-pressed"); });
for (const control of form.children) align(control);
linkTabs();
ask([first]);
