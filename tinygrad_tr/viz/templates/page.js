// A stepper shows the frame whose number its slider holds, and marks its drawing to match.
const all = (root, selector) => [...root.querySelectorAll(selector)];
const steppers = () => all(document, ".stepper");
const READABLE = 0.93; // the scale at which the drawing's 12 px type is still 11 px
let touched = null; // the stepper that was used since the page last scrolled

const position = stepper => stepper.querySelector(".controls input").valueAsNumber;

function show(stepper, at) {
  const slider = stepper.querySelector(".controls input");
  slider.value = at;
  at = slider.valueAsNumber;
  for (const frame of all(stepper, ".frame")) frame.toggleAttribute("hidden", +frame.dataset.frame !== at);
  // data-frames lists, for the text or an attribute, what it is in each frame.
  for (const part of all(stepper, "[data-frames]")) {
    for (const [name, values] of part.frames ??= Object.entries(JSON.parse(part.dataset.frames))) {
      if (name === "text") part.textContent = values[at];
      else part.setAttribute(name, values[at]);
    }
  }
  slider.ariaValueText = stepper.querySelector("h3[data-frames]")?.textContent ?? null;
  // Not `disabled`, which would take the focus away.
  const [back, next] = all(stepper, ".controls button");
  back.ariaDisabled = at === 0;
  next.ariaDisabled = at === +slider.max;
  const drawing = stepper.querySelector(".drawing");
  if (!drawing) return;
  for (const part of all(drawing, "g")) part.classList.remove("forward", "backward", "now");
  const mark = (ids, name) => ids.split(" ").forEach(id => document.getElementById(id)?.classList.add(name));
  const steps = all(stepper, ".frame").slice(0, at + 1);
  for (const step of steps) mark(step.dataset.shows, step.dataset.phase === "forward" ? "forward" : "backward");
  mark(`${steps[at].dataset.node} ${steps[at].dataset.edges}`, "now");
  stepper.querySelector(".arithmetic").scrollTop = 0;
  if (!drawing.dataset.scale) zoom(drawing, Math.min(1.25, Math.max(READABLE, fitting(drawing))));
  centre(drawing);
}

// The reader moves it, which also ends any playing.
function move(stepper, at) {
  clearInterval(stepper.playing);
  stepper.querySelector(".play")?.setAttribute("aria-pressed", false);
  show(stepper, at);
  stepper.dispatchEvent(new Event("moved", { bubbles: true }));
}

function play(stepper, button) {
  const last = +stepper.querySelector(".controls input").max;
  if (button.getAttribute("aria-pressed") === "true") return move(stepper, position(stepper));
  button.setAttribute("aria-pressed", true);
  if (position(stepper) === last) show(stepper, 0);
  stepper.playing = setInterval(() => (position(stepper) + 1 < last ? show : move)(stepper, position(stepper) + 1), 150);
}

function centre(drawing) {
  const node = drawing.querySelector(".node.now").getBoundingClientRect(), box = drawing.getBoundingClientRect();
  drawing.scrollBy(node.x + node.width / 2 - box.x - box.width / 2, node.y + node.height / 2 - box.y - box.height / 2);
}

function fitting(drawing) {
  const { width, height } = drawing.querySelector("svg").viewBox.baseVal;
  return Math.min((drawing.clientWidth - 4) / width, (drawing.clientHeight - 4) / height);
}

// From far away the drawing is a map: its type is hidden rather than too small to read.
function zoom(drawing, scale) {
  const svg = drawing.querySelector("svg"), old = drawing.dataset.scale ?? scale;
  const middle = [drawing.scrollLeft + drawing.clientWidth / 2, drawing.scrollTop + drawing.clientHeight / 2];
  drawing.dataset.scale = scale = Math.min(3, Math.max(scale, Math.min(fitting(drawing), READABLE)));
  svg.style.width = svg.viewBox.baseVal.width * scale + "px";
  drawing.classList.toggle("far", scale < READABLE);
  drawing.scrollTo(middle[0] * scale / old - drawing.clientWidth / 2, middle[1] * scale / old - drawing.clientHeight / 2);
}

// A node leads to its step in the pass that is being shown, or else to its first.
function goTo(stepper, id, phase) {
  const steps = all(stepper, ".frame"), own = steps.filter(step => step.dataset.node === id);
  const forward = (phase ?? steps[position(stepper)].dataset.phase) === "forward";
  const fitting = own.filter(step => (step.dataset.phase === "forward") === forward && step.dataset.frame > 0);
  const step = fitting.findLast(step => step.dataset.phase !== "update") ?? fitting[0] ?? own.find(step => step.dataset.frame > 0) ?? steps[0];
  const drawing = stepper.querySelector(".drawing");
  if (drawing.classList.contains("far")) zoom(drawing, READABLE);
  show(stepper, step.dataset.frame);
}

// Opening a box, or leaving it, keeps to the pass that was being shown.
function switchLevel(from, level) {
  const to = document.getElementById(`level${level}`), inward = all(to, "nav button").length > all(from, "nav button").length;
  const forward = all(from, ".frame")[position(from)].dataset.phase === "forward";
  from.hidden = true;
  to.hidden = false;
  const start = all(to, ".frame").find(step => (step.dataset.phase === "forward") === forward);
  show(to, inward ? start?.dataset.frame ?? 0 : position(to));
  all(to, ".controls button")[1].focus({ preventScroll: true });
  touched = to;
}

function listen(stepper) {
  const slider = stepper.querySelector(".controls input"), [back, next, player] = all(stepper, ".controls button");
  slider.oninput = () => move(stepper, position(stepper));
  back.onclick = () => move(stepper, position(stepper) - 1);
  next.onclick = () => move(stepper, position(stepper) + 1);
  if (player) player.onclick = () => play(stepper, player);
  for (const kind of ["pointerdown", "focusin"]) stepper.addEventListener(kind, () => { touched = stepper; });
  const drawing = stepper.querySelector(".drawing"), search = stepper.querySelector("[type=search]");
  if (!drawing) return;
  let dragged = 0;
  drawing.onpointerdown = () => { dragged = 0; };
  drawing.onpointermove = event => {
    if (event.pointerType !== "mouse" || event.buttons !== 1) return;
    dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    drawing.scrollBy(-event.movementX, -event.movementY);
  };
  drawing.onwheel = event => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoom(drawing, drawing.dataset.scale * (event.deltaY < 0 ? 1.1 : 1 / 1.1));
  };
  drawing.ondblclick = () => stepper.querySelector(".frame:not([hidden]) [data-level]")?.click();
  stepper.onclick = event => {
    const node = event.target.closest(".node[id^=l]"), data = event.target.closest("button")?.dataset ?? {};
    if (node && dragged < 5) goTo(stepper, node.id);
    if (data.level) switchLevel(stepper, data.level);
    if (data.zoom) zoom(drawing, drawing.dataset.scale * data.zoom);
    if (data.parameter) {
      goTo(stepper, data.parameter, "update");
      stepper.querySelector(".controls").scrollIntoView({ block: "nearest" });
    }
    if (data.sheet) {
      const dialog = document.querySelector("dialog");
      dialog.querySelector("h3").textContent = event.target.closest("figure").querySelector("figcaption").textContent;
      dialog.querySelector("pre").textContent = document.getElementById(`sheet${data.sheet}`).content.textContent;
      dialog.showModal();
    }
  };
  if (search) search.oninput = () => {
    const wanted = search.value.normalize("NFKC").toLowerCase();
    for (const button of all(stepper, "[data-parameter]")) {
      button.hidden = !button.firstElementChild.textContent.normalize("NFKC").toLowerCase().includes(wanted);
    }
  };
}

function visibleHeight(stepper) {
  const box = stepper.getBoundingClientRect();
  return Math.min(box.bottom, innerHeight) - Math.max(box.top, 0);
}

function start(root) {
  for (const stepper of all(root, ".stepper")) {
    listen(stepper);
    if (!stepper.hidden) show(stepper, position(stepper));
  }
}

start(document);
for (const kind of ["wheel", "touchmove"]) addEventListener(kind, () => { touched = null; });

// The arrow keys drive the stepper that is being read: the one just used, or else the one most in view.
addEventListener("keydown", event => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!by || event.altKey || event.metaKey || event.target.closest?.("[type=search], dialog, form") || !steppers().length) return;
  const most = steppers().reduce((a, b) => visibleHeight(b) > visibleHeight(a) ? b : a);
  const held = touched?.contains(event.target) && event.target.matches("[type=range]");
  const stepper = touched && visibleHeight(touched) > (held ? 0 : visibleHeight(most) / 2) ? touched : most;
  if (visibleHeight(stepper) <= 0) return;
  event.preventDefault();
  move(stepper, position(stepper) + by);
});
