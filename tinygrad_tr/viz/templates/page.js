// A stepper shows the frame whose number its slider holds, and marks its drawing to match.
const all = (root, selector) => [...root.querySelectorAll(selector)];
const steppers = all(document, ".stepper");
const READABLE = 0.93; // the scale at which the drawing's 12 px type is still 11 px
let touched = null; // the stepper that was used since the page last scrolled

const position = stepper => stepper.querySelector(".controls input").valueAsNumber;

function show(stepper, at) {
  const slider = stepper.querySelector(".controls input");
  slider.value = at;
  at = slider.valueAsNumber;
  for (const frame of all(stepper, ".frame")) frame.toggleAttribute("hidden", +frame.dataset.frame !== at);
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
  const slider = stepper.querySelector(".controls input"), [back, next] = all(stepper, ".controls button");
  slider.oninput = () => show(stepper, position(stepper));
  back.onclick = () => show(stepper, position(stepper) - 1);
  next.onclick = () => show(stepper, position(stepper) + 1);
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

for (const stepper of steppers) {
  listen(stepper);
  if (!stepper.hidden) show(stepper, position(stepper));
}
for (const kind of ["wheel", "touchmove"]) addEventListener(kind, () => { touched = null; });

// The arrow keys drive the stepper that is being read: the one just used, or else the one most in view.
addEventListener("keydown", event => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || event.altKey || event.metaKey || event.target.closest?.("[type=search], dialog")) return;
  const most = steppers.reduce((a, b) => visibleHeight(b) > visibleHeight(a) ? b : a);
  const stepper = touched && visibleHeight(touched) > visibleHeight(most) / 2 ? touched : most;
  if (visibleHeight(stepper) <= 0) return;
  event.preventDefault();
  show(stepper, position(stepper) + move);
});
