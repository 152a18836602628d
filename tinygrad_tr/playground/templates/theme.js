// Light or dark: the system's choice, until the reader makes another.
const theme = document.getElementById("theme");

function darken(dark) {
  document.documentElement.classList.toggle("dark", dark);
  theme.setAttribute("aria-pressed", dark);
}

darken(matchMedia("(prefers-color-scheme: dark)").matches);
theme.onclick = () => darken(theme.getAttribute("aria-pressed") !== "true");
