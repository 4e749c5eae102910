// Decides what is on the screen, and where: which hosts are unfolded, and which links are bundled.
import type { ZoomTransform } from "d3-zoom";
import type { Fabric, Link, LinkState, Node } from "./fabric";
import type { Layout } from "./layout";
import type { Overlay } from "./view";

export interface Point {
  x: number;
  y: number;
}

/** A node on the screen. */
export interface Spot extends Point {
  node: Node;
  /** The width in pixels that it may take. */
  room: number;
  /** How many of a switch's hosts are not drawn. */
  folded: number;
  /** How many of those have a faulty link. */
  foldedFaults?: number;
}

export interface Line {
  from: Point;
  to: Point;
  /** If it is bent, the control point of its curve. */
  via?: Point | undefined;
}

export interface Wire extends Line {
  link: Link;
}

/** Many links between two groups of switches, drawn as one. */
export interface Bundle extends Line {
  state: LinkState;
}

export interface Scene {
  fabric: Fabric;
  layout: Layout;
  isTiered: boolean;
  width: number;
  height: number;
  spots: Map<Node, Spot>;
  wires: Map<Link, Wire>;
  bundles: Bundle[];
  selected: Node | undefined;
  selectedLink: Link | undefined;
  overlay: Overlay;
}

export type Setting = Omit<Scene, "spots" | "wires" | "bundles" | "isTiered"> & { zoom: ZoomTransform };

// With more than these, the map would be slow and nobody could read it.
const mostHostsInRows = 64;
const mostHostsAround = 32;
const mostWires = 2500;
const mostNotable = 24;
const mostFaultsPerSwitch = 3;

export function buildScene(setting: Setting): Scene {
  const scene: Scene = { ...setting, isTiered: setting.layout.shape === "in tiers", spots: new Map(), wires: new Map(), bundles: [] };
  placeSwitches(scene, setting);
  placeHosts(scene, shownHosts(scene));
  placeLinks(scene);
  return scene;
}

export function isOnScreen(scene: Scene, at: Point): boolean {
  return at.x >= 0 && at.x <= scene.width && at.y >= 0 && at.y <= scene.height;
}

/** A tree is zoomed only sideways, so that all its tiers stay in sight. */
function placeSwitches(scene: Scene, { layout, zoom }: Setting) {
  const hasLongNames = [scene.fabric.hosts[0], scene.fabric.switches[0]].some((node) => node && node.label.length > 8);
  const margin = scene.isTiered ? { side: 24, top: 52, bottom: hasLongNames ? 216 : 150 } : { side: 100, top: 84, bottom: 110 };
  const height = Math.max(scene.height - margin.top - margin.bottom, 60);
  const widest = scene.width - 2 * margin.side;
  const width = scene.isTiered ? widest : Math.min(widest, height * 1.7);
  for (const node of scene.fabric.nodes) {
    const place = layout.places.get(node.name);
    if (!place || node.home) continue;
    const y = margin.top + place.y * height;
    scene.spots.set(node, {
      node,
      x: zoom.applyX((scene.width - width) / 2 + place.x * width),
      y: scene.isTiered ? y : zoom.applyY(y),
      room: place.room * width * zoom.k,
      folded: 0,
    });
  }
}

function shownHosts(scene: Scene): Set<Node> {
  const { fabric, overlay, selected } = scene;
  const inSight = fabric.hosts.filter((host) => {
    const home = host.home && scene.spots.get(host.home);
    return home && isOnScreen(scene, home);
  });
  const named = [...(overlay.hops ?? []).flatMap((hop) => [hop.out, hop.in]), ...(overlay.marks ?? []).map((mark) => mark.at)];
  const lists = [
    fabric.managers,
    fabric.off,
    fabric.faultyLinks.length <= mostNotable ? fabric.switches.map(faultyHostsOf).filter((hosts) => hosts.length <= mostFaultsPerSwitch).flat() : [],
    fabric.locked.length < fabric.nodes.length / 2 ? fabric.locked : [],
    named.flatMap((port) => fabric.byName.get(port.node) ?? []),
  ];
  const notable = lists.flatMap((nodes) => [...new Set(nodes)].filter((node) => !node.isSwitch).slice(0, mostNotable));
  const chosen = selected ? [selected, ...selected.neighbors] : [];
  const mostHosts = scene.isTiered ? mostHostsInRows : mostHostsAround;
  return new Set([...(inSight.length <= mostHosts ? inSight : []), ...notable, ...chosen]);
}

function faultyHostsOf(node: Node): Node[] {
  return node.links.filter((link) => !link.isTrunk && link.isFaulty).map((link) => link.farFrom(node).node);
}

function placeHosts(scene: Scene, shown: Set<Node>) {
  const unfolded: Unfolded[] = [];
  for (const home of [...scene.spots.values()]) {
    const own = [...new Set(home.node.neighborsByPort)].filter((node) => node.home === home.node);
    const hosts = own.filter((host) => shown.has(host));
    home.folded = own.length - hosts.length;
    home.foldedFaults = faultyHostsOf(home.node).filter((host) => !shown.has(host)).length;
    if (hosts.length > 0) unfolded.push({ home, hosts });
  }
  if (!scene.isTiered) {
    for (const entry of unfolded) placeAround(scene, entry);
    return;
  }
  for (const y of new Set(unfolded.map((entry) => entry.home.y))) {
    placeRow(scene, unfolded.filter((entry) => entry.home.y === y).sort((a, b) => a.home.x - b.home.x));
  }
}

/** A switch and those of its hosts that are drawn. */
interface Unfolded {
  home: Spot;
  hosts: Node[];
}

/** Puts hosts in a row under their switches, as near to the middle of each as there is room. */
function placeRow(scene: Scene, unfolded: Unfolded[]) {
  const edge = 24;
  const count = unfolded.reduce((sum, entry) => sum + entry.hosts.length, 0);
  const room = Math.min(72, (scene.width - 2 * edge) / count);
  const row: Spot[] = [];
  let least = -Infinity;
  for (const { home, hosts } of unfolded) {
    if (isOnScreen(scene, home)) least = Math.max(least, edge);
    hosts.forEach((node, i) => {
      const x = Math.max(least, home.x + (i - (hosts.length - 1) / 2) * room);
      least = x + room;
      row.push({ node, x, y: home.y + 64, room, folded: 0 });
    });
  }
  let most = Infinity;
  for (const spot of row.toReversed()) {
    const home = spot.node.home && scene.spots.get(spot.node.home);
    if (home && isOnScreen(scene, home)) most = Math.min(most, scene.width - edge);
    spot.x = Math.min(spot.x, most);
    most = spot.x - room;
    scene.spots.set(spot.node, spot);
  }
}

/** Returns the angle of the side of a switch that its trunks leave free. */
function freeSide(scene: Scene, home: Spot): number {
  const belowLeft = 0.8 * Math.PI;
  if (scene.layout.shape === "in a grid") return belowLeft;
  const away = { x: 0, y: 0.01 };
  for (const neighbor of home.node.neighbors) {
    const far = neighbor.isSwitch ? scene.spots.get(neighbor) : undefined;
    const length = far && Math.hypot(home.x - far.x, home.y - far.y);
    if (!far || !length) continue;
    away.x += (home.x - far.x) / length;
    away.y += (home.y - far.y) / length;
  }
  return Math.atan2(away.y, away.x);
}

/** Puts hosts on an arc beside their switch. */
function placeAround(scene: Scene, { home, hosts }: Unfolded) {
  const side = freeSide(scene, home);
  const room = hosts.length > 8 ? 20 : 36;
  const radius = Math.max(Math.min(54, home.room * 0.9 + 6), (hosts.length * room) / 5.5);
  hosts.forEach((node, i) => {
    const angle = side + ((i - (hosts.length - 1) / 2) * room) / radius;
    scene.spots.set(node, { node, x: home.x + radius * Math.cos(angle), y: home.y + radius * Math.sin(angle), room: 72, folded: 0 });
  });
}

function placeLinks(scene: Scene) {
  const drawable = scene.fabric.links.filter((link) => {
    const ends = [scene.spots.get(link.a.node), scene.spots.get(link.b.node)];
    return ends.every(Boolean) && (!scene.isTiered || ends.some((end) => end && isOnScreen(scene, end)));
  });
  const single = new Set(drawable.length <= mostWires || !scene.isTiered ? drawable : linksThatMatter(scene, drawable));
  const parallel = new Map<string, Link[]>();
  for (const link of single) {
    const key = `${link.a.node.name}\n${link.b.node.name}`;
    parallel.set(key, [...(parallel.get(key) ?? []), link]);
  }
  for (const links of parallel.values()) {
    const spacing = Math.min(5, 16 / links.length);
    links.forEach((link, i) => addWire(scene, link, (i - (links.length - 1) / 2) * spacing));
  }
  if (single.size < drawable.length) bundle(scene, drawable.filter((link) => !single.has(link)));
}

/** Returns the links that must be drawn one by one, however many there are. */
function linksThatMatter(scene: Scene, links: Link[]): Link[] {
  const { fabric, overlay, selected } = scene;
  const busiest = (overlay.loads ?? []).toSorted((a, b) => b.routes - a.routes).slice(0, mostWires / 4);
  return [
    ...links.filter((link) => !link.isTrunk),
    ...links.filter((link) => link.isFaulty).slice(0, mostWires / 2),
    ...(selected?.links ?? []),
    ...[...(overlay.hops ?? []).slice(0, mostWires), ...busiest].flatMap((hop) => fabric.linkAt(hop.out) ?? []),
  ];
}

/** Adds a link, moved sideways to keep it apart from others between the same nodes. */
function addWire(scene: Scene, link: Link, offset: number) {
  const a = scene.spots.get(link.a.node);
  const b = scene.spots.get(link.b.node);
  if (!a || !b) return;
  const length = Math.hypot(b.x - a.x, b.y - a.y) || 1;
  const x = ((a.y - b.y) / length) * offset;
  const y = ((b.x - a.x) / length) * offset;
  const from = { x: a.x + x, y: a.y + y };
  const to = { x: b.x + x, y: b.y + y };
  scene.wires.set(link, { link, from, to, via: skipsCells(scene.layout, link) ? bendOf(from, to, a.room) : undefined });
}

/** Reports whether a link passes other switches of a grid, as a torus's wrap-around cables do. */
function skipsCells(layout: Layout, link: Link): boolean {
  const a = layout.places.get(link.a.node.name)?.cell;
  const b = layout.places.get(link.b.node.name)?.cell;
  return Boolean(a && b && a.some((position, i) => Math.abs(position - (b[i] ?? 0)) > 1));
}

const widestBend = 56;

/** Returns a control point that bends a line up or to the right, whichever way it runs. */
function bendOf(from: Point, to: Point, room: number): Point {
  const middle = between(from, to, 0.5);
  const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
  const bend = Math.min(room, widestBend) / length;
  return { x: middle.x + Math.abs(to.y - from.y) * bend, y: middle.y - Math.abs(to.x - from.x) * bend };
}

function bundle(scene: Scene, links: Link[]) {
  const groupOf = new Map<Node, number>();
  const middles = new Map<number, Point & { count: number }>();
  for (const spot of scene.spots.values()) {
    const group = scene.layout.places.get(spot.node.name)?.group ?? -1 - groupOf.size;
    const middle = middles.get(group) ?? { x: 0, y: spot.y, count: 0 };
    middle.count++;
    middle.x += (spot.x - middle.x) / middle.count;
    middles.set(group, middle);
    groupOf.set(spot.node, group);
  }
  const seen = new Set<string>();
  for (const link of links) {
    const groups = [groupOf.get(link.a.node) ?? 0, groupOf.get(link.b.node) ?? 0];
    const key = `${groups[0] ?? 0} ${groups[1] ?? 0} ${link.state}`;
    if (seen.has(key) || seen.size === mostWires) continue;
    seen.add(key);
    const [from, to] = groups.map((group) => middles.get(group));
    if (from && to) scene.bundles.push({ from, to, state: link.state });
  }
}

export function spotAt(scene: Scene, at: Point): Spot | undefined {
  return nearest(scene.spots.values(), (spot) => Math.hypot(spot.x - at.x, spot.y - at.y), 18);
}

export function wireAt(scene: Scene, at: Point): Wire | undefined {
  return nearest(scene.wires.values(), (wire) => distanceToWire(wire, at), 5);
}

/** Returns the spot that an arrow key leads to. One straight ahead wins over a nearer one to the side. */
export function spotToward(scene: Scene, from: Spot, direction: Point): Spot | undefined {
  return nearest(
    scene.spots.values(),
    (spot) => {
      const ahead = (spot.x - from.x) * direction.x + (spot.y - from.y) * direction.y;
      const aside = Math.abs((spot.x - from.x) * direction.y - (spot.y - from.y) * direction.x);
      return ahead > 0.01 ? ahead + 6 * aside : Infinity;
    },
    Infinity,
  );
}

function nearest<T>(items: Iterable<T>, distance: (item: T) => number, within: number): T | undefined {
  let best: T | undefined;
  let least = within;
  for (const item of items) {
    const d = distance(item);
    if (d < least) {
      best = item;
      least = d;
    }
  }
  return best;
}

/** Returns the point at a share of the way. */
export function along(wire: Wire, share: number): Point {
  if (!wire.via) return between(wire.from, wire.to, share);
  return between(between(wire.from, wire.via, share), between(wire.via, wire.to, share), share);
}

export function firstHalf(wire: Wire): Wire {
  return { ...wire, to: along(wire, 0.5), via: wire.via && between(wire.from, wire.via, 0.5) };
}

function between(from: Point, to: Point, share: number): Point {
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

/** For a bent wire it is that to the point beside the nearest one of a straight wire, which is close enough. */
function distanceToWire(wire: Wire, at: Point): number {
  const dx = wire.to.x - wire.from.x;
  const dy = wire.to.y - wire.from.y;
  const share = ((at.x - wire.from.x) * dx + (at.y - wire.from.y) * dy) / (dx * dx + dy * dy || 1);
  const closest = along(wire, Math.min(Math.max(share, 0), 1));
  return Math.hypot(closest.x - at.x, closest.y - at.y);
}
