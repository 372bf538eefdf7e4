// Links the plots of A and B in the browser. Streamlit's own selection builds a chart anew, which loses the zoom and
// sends every point again. It also takes no click while the lasso is on, and none in 3-D.
// A trace of points has each point's position in `customdata`. A trace of marks has its role in `meta`.

const PLOTS = ".st-key-linked-plots .js-plotly-plot";
const POLL_MILLISECONDS = 150;
const listening = new WeakSet();
let state, send, timer, stamp, clicked;

// The plots arrive after this script, and are replaced whenever an axis or the colouring changes.
function refresh() {
  for (const plot of document.querySelectorAll(PLOTS)) {
    if (!plot.on || !plot.layout?.meta) continue;
    if (!listening.has(plot)) listen(plot);
    if (plot.layout.meta.stamp !== stamp) paint(plot);
  }
}

function show(next) {
  if (JSON.stringify(next) === JSON.stringify(state)) return;
  state = next;
  clicked = undefined;
  // A new plot has no stamp, so it is not drawn a second time unless there is something to show.
  stamp = next.selected.length || next.around.flat().length ? Math.random() : undefined;
  refresh();
}

function paint(plot) {
  const { side } = plot.layout.meta;
  const lit = new Set([...state.selected, ...state.around[side]]);
  const layout = { meta: { side, stamp } };
  const change = {};
  const set = (name, index, value) => ((change[name] ??= plot.data.map(() => undefined))[index] = value);
  plot.data.forEach((trace, index) => {
    if (trace.meta) {
      for (const axis of plot.layout.scene ? "xyz" : "xy") set(axis, index, state.marks[side][trace.meta]?.[axis] ?? []);
    } else if (plot.layout.scene) {
      // Plotly cannot fade single points in 3-D.
      set("marker.size", index, trace.customdata.map((position) => (!lit.size || lit.has(position) ? 7 : 3)));
    } else {
      const points = trace.customdata.flatMap((position, point) => (lit.has(position) ? [point] : []));
      set("selectedpoints", index, lit.size ? points : null);
    }
  });
  if (plot.layout.selections?.length) layout.selections = [];
  window.Plotly.update(plot, change, layout);
}

function select(positions) {
  const selected = [...new Set(positions)].sort((first, second) => first - second);
  state = { ...state, selected };
  stamp = Math.random();
  send("selected", { selected });
}

function listen(plot) {
  listening.add(plot);
  const positions = (points) => points.map((point) => point.customdata).filter(Number.isInteger);
  plot.on("plotly_click", ({ points }) => {
    const [position] = positions(points);
    // A scene repeats the click for as long as the button is down.
    if (position === undefined || (plot.layout.scene && position === clicked)) return;
    send("opened", { point: (clicked = position) });
  });
  plot.on("plotly_selected", (event) => {
    if (event?.points.length && (event.range || event.lassoPoints)) select(positions(event.points));
  });
  plot.on("plotly_deselect", () => select([]));
  plot.on("plotly_legendclick", ({ curveNumber, event }) => {
    const members = plot.data[curveNumber].customdata;
    const selected = new Set(state.selected);
    const isLit = selected.size === members.length && members.every((position) => selected.has(position));
    select(event.shiftKey ? [...selected, ...members] : isLit ? [] : members);
    return false;
  });
  plot.on("plotly_relayout", ({ "scene.camera": camera }) => {
    for (const other of camera ? document.querySelectorAll(PLOTS) : []) {
      const isSame = JSON.stringify(other.layout.scene?.camera) === JSON.stringify(camera);
      if (other !== plot && !isSame) window.Plotly.relayout(other, { "scene.camera": camera });
    }
  });
}

// Any element with `data-row` opens that row, and the row's panel is then brought into sight.
function openNamedRow({ target }) {
  const named = target.closest?.("[data-row]");
  if (!named) return;
  send("opened", { row: Number(named.dataset.row) });
  document.querySelector(".st-key-row-controls")?.scrollIntoView({ behavior: "smooth", block: "center" });
}

export default function ({ data, setTriggerValue }) {
  send = setTriggerValue;
  show(data);
  clearInterval(timer);
  timer = setInterval(refresh, POLL_MILLISECONDS);
  document.addEventListener("click", openNamedRow);
  return () => {
    clearInterval(timer);
    document.removeEventListener("click", openNamedRow);
  };
}
