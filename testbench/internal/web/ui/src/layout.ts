// Places the switches. Hosts are placed beside their switch when they are drawn.
import { forceLink, forceManyBody, forceSimulation } from "d3-force";
import type { Fabric, Node } from "./fabric";
import { byLabel, distances, graphOf, type Graph, type Place } from "./graph";
import { placeInGrid } from "./grid";
import { placeInGroups } from "./groups";

export interface Layout {
  shape: "in tiers" | "in a grid" | "in groups" | "by their cables";
  places: Map<string, Place>;
}

export function arrange(fabric: Fabric): Layout {
  const graph = graphOf(fabric);
  const tiers = findTiers(graph);
  if (tiers) return { shape: "in tiers", places: placeTiers(graph, tiers) };
  const grid = placeInGrid(graph);
  if (grid) return { shape: "in a grid", places: grid };
  const groups = placeInGroups(graph);
  if (groups) return { shape: "in groups", places: groups };
  return { shape: "by their cables", places: placeByForces(graph) };
}

/** Gives a place to each node that has come since the layout was made. No other node moves. */
export function extend(layout: Layout, fabric: Fabric) {
  for (const node of fabric.nodes) {
    if (layout.places.has(node.name) || node.home) continue;
    const near = node.neighbors.flatMap((n) => layout.places.get(n.name) ?? []);
    const place = { x: mean(near.map((p) => p.x), 0), y: Math.abs(mean(near.map((p) => p.y), 0) - 0.2), room: near[0]?.room ?? 0.1 };
    const others = [...layout.places.values()];
    const clearance = Math.min(place.room, 0.08);
    while (others.some((p) => Math.abs(p.x - place.x) < clearance && Math.abs(p.y - place.y) < 0.05)) place.x += clearance;
    layout.places.set(node.name, place);
  }
}

function mean(values: number[], ofNone: number): number {
  return values.length > 0 ? values.reduce((sum, v) => sum + v) / values.length : ofNone;
}

/** Counts the hosts, but not the aggregation node that is built into many switches. */
function hostCount(node: Node): number {
  return node.neighbors.filter((n) => !n.isSwitch && !n.data.description.includes("Aggregation Node")).length;
}

/** In a tree, at most this share of the cables join switches of one tier. */
const sidewaysShare = 0.1;

/** Returns the tiers of a tree, from the leaves up, or undefined for another shape. */
function findTiers(graph: Graph): Node[][] | undefined {
  const nodes = [...graph.keys()];
  const mostHosts = nodes.reduce((most, node) => Math.max(most, hostCount(node)), 1);
  // A few hosts on a spine, such as the manager's, do not make it a leaf.
  for (const leastHosts of [1, mostHosts / 4, mostHosts / 2]) {
    const level = distances(graph, nodes.filter((node) => !node.isSwitch || hostCount(node) >= leastHosts));
    let cables = 0;
    let sideways = 0;
    for (const [node, neighbors] of graph) {
      cables += neighbors.length;
      sideways += neighbors.filter((n) => level.get(n) === level.get(node)).length;
    }
    if (sideways > cables * sidewaysShare && nodes.length > 2) continue;
    const tiers: Node[][] = [];
    for (const node of nodes) (tiers[level.get(node) ?? 0] ??= []).push(node);
    return tiers;
  }
  return undefined;
}

/** Splits a tier into groups that have the same neighbours in another. */
function groupsOf(graph: Graph, tier: Node[], other: Node[]): Node[][] {
  const index = new Map(other.map((node, i) => [node, i]));
  const groups = new Map<string, Node[]>();
  for (const node of tier.toSorted(byLabel)) {
    const key = (graph.get(node) ?? []).flatMap((n) => index.get(n) ?? []).sort((a, b) => a - b).join();
    const group = groups.get(key) ?? [];
    group.push(node);
    groups.set(key, group);
  }
  return [...groups.values()];
}

function placeTiers(graph: Graph, tiers: Node[][]): Map<string, Place> {
  const places = new Map<string, Place>();
  let nextGroup = 0;
  tiers.forEach((tier, level) => {
    const groups = groupsOf(graph, tier, tiers[level === 0 ? 1 : level - 1] ?? []);
    // A group goes above the middle of what lies below it.
    const middle = (group: Node[]) => mean(group.flatMap((node) => node.neighbors.flatMap((n) => places.get(n.name)?.x ?? [])), 0);
    const sorted = groups.map((group) => ({ group, x: Math.round(middle(group) * 1000) })).sort((a, b) => a.x - b.x);
    const gap = groups.length < tier.length / 2 || groups.every((group) => group.length > 1) ? 0.5 : 0;
    const room = 1 / (tier.length + gap * (groups.length - 1));
    const y = tiers.length === 1 ? 0.5 : 1 - level / (tiers.length - 1);
    let x = room / 2;
    for (const { group } of sorted) {
      for (const node of group) {
        places.set(node.name, { x, y, room, group: nextGroup });
        x += room;
      }
      x += gap * room;
      nextGroup++;
    }
  });
  return places;
}

/** The simulation gets this many steps of single nodes, so that a large fabric opens soon too. */
const forceBudget = 40000;
const cableLength = 40;

function placeByForces(graph: Graph): Map<string, Place> {
  const bodies = new Map([...firstGuess(graph)].map(([node, at]) => [node, { ...at }]));
  const links = [...bodies].flatMap(([node, source]) =>
    (graph.get(node) ?? []).flatMap((n) => {
      const target = bodies.get(n);
      return target && n.name > node.name ? [{ source, target }] : [];
    }),
  );
  const ticks = Math.min(300, Math.floor(forceBudget / bodies.size));
  forceSimulation([...bodies.values()])
    .force("cables", forceLink(links).distance(cableLength))
    .force("apart", forceManyBody().strength(-120).distanceMax(cableLength * 12))
    .alphaDecay(1 - 0.001 ** (1 / Math.max(ticks, 1)))
    .stop()
    .tick(ticks);

  const toUnitX = unitScale([...bodies.values()].map((body) => body.x));
  const toUnitY = unitScale([...bodies.values()].map((body) => body.y));
  const room = 0.35 / Math.sqrt(bodies.size);
  return new Map([...bodies].map(([node, body]) => [node.name, { x: toUnitX(body.x), y: toUnitY(body.y), room }]));
}

function unitScale(values: number[]): (value: number) => number {
  const least = values.reduce((a, b) => Math.min(a, b));
  const span = values.reduce((a, b) => Math.max(a, b)) - least;
  return (value) => (span < 1 ? 0.5 : (value - least) / span);
}

/**
 * Places each node by its distances from four far-flung ones. From there the
 * forces unfold a ring or a mesh without twisting it.
 */
function firstGuess(graph: Graph): Map<Node, { x: number; y: number }> {
  const nodes = [...graph.keys()];
  const from: Map<Node, number>[] = [];
  const distance = (i: number, node: Node) => from[i]?.get(node) ?? 0;
  const addFarthest = (score: (node: Node) => number) =>
    from.push(distances(graph, [nodes.reduce((best, node) => (score(node) > score(best) ? node : best))]));
  addFarthest((node) => -(graph.get(node)?.length || Infinity));
  addFarthest((node) => distance(0, node));
  const between = (node: Node) => Math.min(distance(0, node), distance(1, node));
  addFarthest((node) => between(node) - (graph.get(node)?.length ?? 0) / 1000);
  addFarthest((node) => distance(2, node) + between(node));
  return new Map(
    nodes.map((node, i) => {
      // Nodes with the same distances must not start on one spot.
      const x = (distance(0, node) - distance(1, node)) / 2 + Math.cos(i) / 5;
      const y = (distance(2, node) - distance(3, node)) / 2 + Math.sin(i) / 5;
      return [node, { x: x * cableLength, y: y * cableLength }];
    }),
  );
}
