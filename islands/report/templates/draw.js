// Each figure is drawn as it comes into view, since a page may have hundreds.
const isTouch = matchMedia("(pointer: coarse)").matches;
const look = {
  margin: { l: 48, r: 12, t: 8, b: 40 },
  font: { family: "system-ui, sans-serif", size: 12, color: "#1c2128" },
  showlegend: false,
  dragmode: isTouch ? false : "zoom", // a finger should scroll the page
  hoverlabel: { namelength: -1 },
};
const tools = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]] };

function draw(place) {
  if (place.layout) return;
  const plot = JSON.parse(place.nextElementSibling.textContent);
  if (plot.x) {
    const numbers = new Float64Array(Uint8Array.from(atob(plot.x), (letter) => letter.charCodeAt(0)).buffer);
    // Plotly would move a date that is a number into the reader's time zone.
    const asText = (time) => new Date(time).toISOString().slice(0, -1);
    const shared = plot.are_dates ? Array.from(numbers, asText) : numbers;
    for (const trace of plot.data) trace.x = trace.places ? trace.places.map((at) => shared[at]) : shared;
  }
  Plotly.newPlot(place, plot.data, { ...look, ...plot.layout }, tools);
}

const places = document.querySelectorAll(".plot");
const watcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);
places.forEach((place) => watcher.observe(place));
addEventListener("beforeprint", () => places.forEach(draw));
