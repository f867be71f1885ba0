// Draws the figures that charts.embed put in the page.
(() => {
  const waiting = new Map();
  const draw = (chart) => {
    const figure = waiting.get(chart);
    if (!waiting.delete(chart)) return;
    const config = { displayModeBar: false, responsive: true };
    Plotly.newPlot(chart, figure.data, figure.layout, config).then(() => {
      chart.dataset.drawn = "";
    });
  };
  const start = () => {
    for (const chart of document.querySelectorAll(".chart")) {
      const figure = JSON.parse(chart.querySelector("script").textContent);
      chart.style.height = `${figure.layout.height}px`;
      waiting.set(chart, figure);
    }
    // One at a time, from the top, so that the page answers while the rest are drawn.
    const next = () => {
      const chart = [...waiting.keys()].find((each) => !each.closest("details:not([open])"));
      if (chart) setTimeout(() => (draw(chart), next()));
    };
    next();
    // A chart that is folded away has no width until it is shown.
    addEventListener("toggle", next, true);
  };
  addEventListener("beforeprint", () => {
    [...waiting.keys()].forEach(draw);
    // With a view box, a print style can scale a chart to the paper.
    for (const svg of document.querySelectorAll(".chart .main-svg")) {
      svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
    }
  });
  addEventListener("afterprint", () => {
    for (const svg of document.querySelectorAll(".chart .main-svg")) svg.removeAttribute("viewBox");
  });
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", start);
  else start();
})();
