import { select } from "d3-selection";
import { zoom, zoomIdentity, type D3ZoomEvent } from "d3-zoom";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { draw } from "./draw";
import { counted, type Fabric, type Node } from "./fabric";
import { arrange, extend } from "./layout";
import { describeLink } from "./parts";
import { Pen } from "./pen";
import { buildScene, isOnScreen, spotAt, spotToward, wireAt, type Point, type Scene } from "./scene";
import { go, nodeView, type Overlay } from "./view";

interface Props {
  fabric: Fabric;
  selected: Node | undefined;
  port: number | undefined;
  overlay: Overlay;
}

const arrows: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};
const zoomStep = 1.6;

/** Returns an element's size. It renders again when that, or the theme, changes. */
function useSurface(element: { current: HTMLElement | null }) {
  const [surface, setSurface] = useState({ width: 0, height: 0 });
  useEffect(() => {
    const measured = element.current;
    if (!measured) return;
    const measure = () => setSurface({ width: measured.clientWidth, height: measured.clientHeight });
    const observer = new ResizeObserver(measure);
    const dark = matchMedia("(prefers-color-scheme: dark)");
    observer.observe(measured);
    dark.addEventListener("change", measure);
    return () => {
      observer.disconnect();
      dark.removeEventListener("change", measure);
    };
  }, []);
  return surface;
}

function paint(canvas: HTMLCanvasElement, scene: Scene) {
  canvas.width = scene.width * devicePixelRatio;
  canvas.height = scene.height * devicePixelRatio;
  const context = canvas.getContext("2d");
  if (!context) return;
  context.scale(devicePixelRatio, devicePixelRatio);
  draw(new Pen(context), scene);
  const hosts = [...scene.spots.keys()].filter((node) => !node.isSwitch).length;
  canvas.ariaLabel = `Map of ${counted(scene.fabric.switches.length, "switch", "switches")} ${scene.layout.shape}, with ${counted(hosts, "host")} drawn`;
}

function hintAt(scene: Scene, at: Point): string | undefined {
  const spot = spotAt(scene, at);
  if (spot) {
    const { node } = spot;
    const parts = [
      node.data.description || node.name,
      node.lid && `LID ${node.lid}`,
      spot.folded && `${counted(spot.folded, "host")} folded in`,
      spot.foldedFaults && `${spot.foldedFaults} of them with a link to look at`,
    ];
    return parts.filter(Boolean).join(" · ");
  }
  const link = wireAt(scene, at)?.link;
  return link && `${link.a.node.label} [${link.a.port.port}] – ${link.b.node.label} [${link.b.port.port}] · ${describeLink(link)}`;
}

function choose(scene: Scene, at: Point) {
  const spot = spotAt(scene, at);
  const end = wireAt(scene, at)?.link.a;
  if (spot) go(nodeView(spot.node.name));
  else if (end) go(nodeView(end.node.name, end.port.port));
  else go({ node: undefined, port: undefined });
}

export function MapView({ fabric, selected, port, overlay }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const scene = useRef<Scene | undefined>(undefined);
  const surface = useSurface(canvas);
  const [transform, setTransform] = useState(zoomIdentity);
  const [hint, setHint] = useState<Point & { text: string }>();
  const [arrangement, setArrangement] = useState(0);
  // It is made once, so that nothing moves while the fabric changes.
  const layout = useMemo(() => arrange(fabric), [arrangement]);
  const zoomer = useMemo(() => zoom<HTMLCanvasElement, unknown>().scaleExtent([1, 400]).clickDistance(4), []);
  const onCanvas = (act: (target: ReturnType<typeof select<HTMLCanvasElement, unknown>>) => void) => {
    if (canvas.current) act(select(canvas.current));
  };

  useEffect(() => {
    zoomer.translateExtent([[0, 0], [surface.width, surface.height]]);
    zoomer.on("zoom", (event: D3ZoomEvent<HTMLCanvasElement, unknown>) => setTransform(event.transform));
    onCanvas((target) => target.call(zoomer).on("dblclick.zoom", null));
  }, [surface]);

  useEffect(() => extend(layout, fabric), [layout, fabric]);

  useEffect(() => {
    if (!canvas.current || surface.width === 0) return;
    const selectedLink = port === undefined ? undefined : selected?.linkAt(port);
    scene.current = buildScene({ fabric, layout, zoom: transform, ...surface, selected, selectedLink, overlay });
    paint(canvas.current, scene.current);
  }, [fabric, layout, transform, surface, selected, port, overlay]);

  // A node that was chosen elsewhere is brought into sight.
  useEffect(() => {
    const spot = selected && scene.current?.spots.get(selected.home ?? selected);
    if (!spot || !scene.current || isOnScreen(scene.current, spot)) return;
    onCanvas((target) => zoomer.translateTo(target, ...transform.invert([spot.x, spot.y])));
  }, [selected?.name]);

  const zoomBy = (factor: number) => {
    const spot = selected && scene.current?.spots.get(selected);
    onCanvas((target) => zoomer.scaleBy(target, factor, spot && [spot.x, spot.y]));
  };
  const fit = () => onCanvas((target) => zoomer.transform(target, zoomIdentity));

  const onKeyDown = (event: KeyboardEvent) => {
    const now = scene.current;
    const direction = arrows[event.key];
    if (!now || event.ctrlKey || event.metaKey || event.altKey) return;
    if (direction) {
      const from = selected && now.spots.get(selected);
      const next = from ? spotToward(now, from, direction) : now.spots.values().next().value;
      if (next) go(nodeView(next.node.name));
      event.preventDefault();
    }
    if (event.key === "+" || event.key === "=") zoomBy(zoomStep);
    if (event.key === "-") zoomBy(1 / zoomStep);
    if (event.key === "0") fit();
  };

  const onMouseMove = (event: MouseEvent) => {
    const at = { x: event.offsetX, y: event.offsetY };
    const text = scene.current && hintAt(scene.current, at);
    setHint(text ? { ...at, text } : undefined);
  };

  return (
    <section class="map" aria-label="Map">
      <canvas
        ref={canvas}
        role="application"
        tabIndex={0}
        class={hint ? "pointing" : ""}
        onKeyDown={onKeyDown}
        onMouseMove={onMouseMove}
        onMouseLeave={() => setHint(undefined)}
        onClick={(event) => scene.current && choose(scene.current, { x: event.offsetX, y: event.offsetY })}
      />
      {hint && (
        <div class="hint" style={{ left: `${Math.max(0, Math.min(hint.x + 12, surface.width - 340))}px`, top: `${hint.y + 14}px` }}>
          {hint.text}
        </div>
      )}
      <div class="map-foot">
        <Legend fabric={fabric} />
        <button aria-label="Zoom in" title="Zoom in (+)" onClick={() => zoomBy(zoomStep)}>+</button>
        <button aria-label="Zoom out" title="Zoom out (-)" onClick={() => zoomBy(1 / zoomStep)}>−</button>
        <button title="Show everything (0)" onClick={fit}>Fit</button>
        <button title="Lay the fabric out afresh" onClick={() => setArrangement(arrangement + 1)}>Arrange</button>
      </div>
    </section>
  );
}

function Legend({ fabric }: { fabric: Fabric }) {
  const usual = [...new Set([fabric.trunkRate, fabric.hostRate])].filter(Boolean).join(", hosts ");
  return (
    <ul class="legend">
      <li><i class="active" />Active {usual}</li>
      <li><i class="waiting" />Init or Armed</li>
      <li><i class="slow" />▼ slow</li>
      <li><i class="down" />✕ down</li>
      <li>+n hosts</li>
    </ul>
  );
}
