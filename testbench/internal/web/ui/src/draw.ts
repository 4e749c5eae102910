// Draws a scene. No state or rate is told by colour alone: each has its dashes, its mark or its label.
import { gigabits, type Link, type LinkState } from "./fabric";
import { boxAround, type Box, type Pen, type Stroke } from "./pen";
import { along, firstHalf, isOnScreen, type Scene, type Spot, type Wire } from "./scene";

const stateStrokes: Record<LinkState, Stroke> = {
  active: { color: "wire", width: 1 },
  waiting: { color: "accent", width: 1, dash: [7, 5] },
  down: { color: "bad", width: 1.5, dash: [2, 4] },
  pulled: { color: "bad", width: 1.5, dash: [2, 4] },
};

/** With no more links than this, each is labelled. */
const fewWires = 24;

export function draw(pen: Pen, scene: Scene) {
  const spots = [...scene.spots.values()].filter((spot) => isOnScreen(scene, spot));
  drawWires(pen, scene);
  drawLoads(pen, scene);
  drawHops(pen, scene);
  for (const spot of spots) drawNode(pen, scene, spot);
  for (const spot of spots) drawNodeMarks(pen, spot);
  drawOverlayMarks(pen, scene);
  const selected = scene.selected && scene.spots.get(scene.selected);
  if (selected) labelNode(pen, scene, selected);
  for (const wire of scene.wires.values()) {
    if (wire.link.isFaulty) markFault(pen, wire);
  }
  for (const spot of spots) {
    if (spot !== selected) labelNode(pen, scene, spot);
  }
  labelWires(pen, scene);
}

function isChosen(scene: Scene, link: Link): boolean {
  return link.a.node === scene.selected || link.b.node === scene.selected;
}

function drawWires(pen: Pen, scene: Scene) {
  const count = scene.wires.size + scene.bundles.length;
  const hasOverlay = Boolean(scene.overlay.hops?.length ?? scene.overlay.loads?.length);
  // Many lines would merge into a solid area. Short dashes are slow to draw, and a crowd hides them anyway.
  const alpha = Math.max(0.16, Math.min(1, 9 / Math.sqrt(count))) * (hasOverlay && count > fewWires ? 0.55 : 1);
  const crowded = (state: LinkState): Stroke => ({ ...stateStrokes[state], alpha, ...(count > 1000 && state !== "active" && { dash: [40, 20] }) });
  for (const bundle of scene.bundles) pen.line(bundle, crowded(bundle.state));
  for (const wire of scene.wires.values()) {
    const { link } = wire;
    if (link.isFaulty || isChosen(scene, link)) continue;
    // A grid is easier to see if the cables that go around it stand back.
    const stroke = wire.via ? { width: 1, alpha: alpha * 0.6 } : { width: count > 300 ? 1 : widthOf(link) };
    pen.line(wire, { ...crowded(link.state), ...stroke });
  }
  for (const wire of scene.wires.values()) {
    const { link } = wire;
    if (link === scene.selectedLink) pen.line(wire, { color: "accent", width: 9, alpha: 0.25 });
    if (link.isFaulty) pen.line(wire, faultStroke(link));
    else if (isChosen(scene, link)) pen.line(wire, { ...stateStrokes[link.state], color: "text", width: count > 300 ? 1 : widthOf(link), alpha: 0.8 });
  }
}

/** Each doubling of the rate adds to the width. */
function widthOf(link: Link): number {
  return 1 + Math.max(0, Math.log2(gigabits(link.rate) / 10)) / 4;
}

function faultStroke(link: Link): Stroke {
  if (link.state === "down" || link.state === "pulled") return stateStrokes[link.state];
  return { ...stateStrokes[link.state], color: "warn", width: 2 };
}

/** Labels are tried at these shares of a wire, until one has room. */
const labelShares = [0.5, 0.35, 0.65, 0.22, 0.78];

function markFault(pen: Pen, wire: Wire) {
  const { link } = wire;
  if (link.state === "down" || link.state === "pulled") {
    pen.cross(along(wire, 0.4), 4, "bad");
    return;
  }
  const text = link.errorPercent > 0 ? `loses ${link.errorPercent}%` : `▼ ${link.rate ?? ""}`;
  labelShares.some((share) => pen.label(text, along(wire, share), "warn"));
}

function labelWires(pen: Pen, scene: Scene) {
  if (scene.overlay.loads) return;
  for (const wire of scene.wires.values()) {
    const { link } = wire;
    const isUnusual = link.rate !== scene.fabric.usualRateOf(link);
    const isWanted = link === scene.selectedLink || isUnusual || (scene.wires.size <= fewWires && link.isTrunk);
    if (!link.isFaulty && link.rate && isWanted) {
      labelShares.some((share) => pen.label(link.rate ?? "", along(wire, share), "faint"));
    }
  }
}

/** Returns a link's wire, turned so that it starts at a node. */
function wireFrom(scene: Scene, out: { node: string; port: number }): Wire | undefined {
  const link = scene.fabric.linkAt(out);
  const wire = link && scene.wires.get(link);
  if (!wire || wire.link.a.node.name === out.node) return wire;
  return { ...wire, from: wire.to, to: wire.from };
}

/** Each direction of a link gets the half that it starts from. */
function drawLoads(pen: Pen, scene: Scene) {
  const loads = scene.overlay.loads ?? [];
  const most = loads.reduce((max, load) => Math.max(max, load.routes), 1);
  const widest = scene.wires.size > 200 ? 2 : 7;
  for (const load of loads) {
    const wire = wireFrom(scene, load.out);
    if (!wire) continue;
    const share = load.routes / most;
    if (share > 0) pen.line(firstHalf(wire), { color: "accent", width: widest * share, alpha: 0.1 + 0.6 * share * share });
  }
  for (const load of loads) {
    const wire = wireFrom(scene, load.out);
    if (wire && (scene.wires.size <= 4 * fewWires || isChosen(scene, wire.link))) pen.label(String(load.routes), along(wire, 0.3), "text");
  }
}

function drawHops(pen: Pen, scene: Scene) {
  const { hops = [], isFault, isTree } = scene.overlay;
  const color = isFault ? "bad" : "accent";
  for (const hop of hops) {
    const wire = wireFrom(scene, hop.out);
    if (!wire) continue;
    pen.line(wire, { color, width: hops.length > 200 ? 1.5 : 3 });
    if (!isTree) pen.arrowhead(along(wire, 0.62), along(wire, 0.7), color);
  }
}

function boxOf(spot: Spot): Box {
  if (!spot.node.isSwitch) return boxAround(spot, Math.min(11, spot.room - 2), Math.min(11, spot.room - 2));
  const width = Math.max(2, Math.min(46, spot.room * 0.82));
  return boxAround(spot, width, Math.max(10, Math.min(20, width * 0.6)));
}

function grown(box: Box, by: number): Box {
  return { left: box.left - by, top: box.top - by, width: box.width + 2 * by, height: box.height + 2 * by };
}

function drawNode(pen: Pen, scene: Scene, spot: Spot) {
  const { node } = spot;
  const box = boxOf(spot);
  const radius = node.isSwitch ? Math.min(3, box.width / 4) : box.width;
  if (node === scene.selected) pen.shape(grown(box, 4), radius + 3, undefined, { color: "accent", width: 2.5 });
  pen.shape(box, radius, "panel", { color: node.data.off ? "bad" : "text", width: box.width < 6 ? 0.6 : 1.2 });
  pen.claim(box);
  if (node.data.off) pen.cross(spot, 4, "bad");
  else if (spot.folded > 0 && box.width >= 20) pen.text(`${box.width >= 32 ? "+" : ""}${spot.folded}`, spot, "faint");
}

function drawNodeMarks(pen: Pen, spot: Spot) {
  const { node } = spot;
  const box = boxOf(spot);
  if (node.isLocked && spot.room >= 12) pen.padlock({ x: box.left + box.width + 3, y: box.top });
  if (spot.foldedFaults) pen.badge(`▲ ${spot.foldedFaults}`, { x: spot.x, y: box.top + box.height + 28 }, "warn");
  if (node.manager) {
    const text = node.manager === "master" ? "SM" : "standby";
    pen.badge(text, { x: Math.max(spot.x, 16), y: box.top - 10 }, node.manager === "master" ? "good" : "faint");
  }
}

function drawOverlayMarks(pen: Pen, scene: Scene) {
  const marked = new Set<Spot>();
  for (const { at, text } of scene.overlay.marks ?? []) {
    const node = scene.fabric.byName.get(at.node);
    const spot = node && (scene.spots.get(node) ?? (node.home && scene.spots.get(node.home)));
    if (!spot || marked.has(spot)) continue;
    marked.add(spot);
    pen.shape(grown(boxOf(spot), 5), 8, undefined, { color: "bad", width: 2 });
    if (marked.size <= 8) pen.badge(text, { x: spot.x, y: boxOf(spot).top - 16 }, "bad");
  }
}

/** It keeps the end, where names usually differ. */
function shortened(text: string, most: number): string {
  const kept = most / 2;
  return text.length > most ? text.slice(0, kept - 1) + "…" + text.slice(-kept) : text;
}

/** A label that runs downward needs this many pixels. */
const steepRoom = 11;
const topTier = 0;
const bottomTier = 1;

/** Unfolded hosts need the space below their switch and below those beside it. */
function hasHostsBelow(scene: Scene, spot: Spot): boolean {
  const clearance = 40;
  return spot.node === scene.selected || [...scene.spots.values()].some((s) => s.y > spot.y && Math.abs(s.x - spot.x) < clearance);
}

function labelNode(pen: Pen, scene: Scene, spot: Spot) {
  const box = boxOf(spot);
  const text = shortened(spot.node.label, 24);
  const color = spot.node.isSwitch || spot.node === scene.selected ? "text" : "faint";
  if (spot.node.isSwitch && spot.folded === 0 && !spot.node.data.off && pen.width(text) + 4 <= box.width) {
    pen.text(text, spot, color);
    return;
  }
  const above = { x: spot.x, y: box.top - 11 };
  const below = { x: spot.x, y: box.top + box.height + 11 };
  const half = pen.width(text) / 2 + 2;
  if (scene.isTiered && !spot.node.isSwitch && 2 * half > spot.room) {
    if (spot.room >= steepRoom) pen.steepLabel(shortened(text, 16), { x: spot.x, y: below.y - 6 }, color);
    return;
  }
  const tier = scene.isTiered ? scene.layout.places.get(spot.node.name)?.y : undefined;
  const isCrowded = 2 * half > spot.room;
  if (tier === bottomTier && isCrowded && spot.room >= steepRoom && !hasHostsBelow(scene, spot)) {
    pen.steepLabel(text, { x: spot.x, y: below.y - 6 }, color);
    return;
  }
  const x = Math.min(Math.max(spot.x, half), scene.width - half);
  if (tier === topTier && isCrowded && half <= spot.room) {
    [above.y, above.y - 13].some((y) => pen.label(text, { x, y }, color));
    return;
  }
  const choices = tier === topTier ? [above, below] : [below, above];
  // In a crowded tier, labels on both sides would only add to the crowd.
  choices.slice(0, isCrowded && scene.isTiered ? 1 : 2).some((at) => pen.label(text, { x, y: at.y }, color));
}
