// The switches and their cables, as the layouts see them.
import type { Fabric, Node } from "./fabric";

/** The nodes that need a place, and their neighbours among themselves in the order of their ports. */
export type Graph = Map<Node, Node[]>;

/** A position in the unit square. */
export interface Place {
  x: number;
  y: number;
  /** The share of the width that is the node's own. */
  room: number;
  /** Switches of one tier that are cabled alike, such as a pod's leaves, share it. */
  group?: number;
  /** In a grid, its column, row and depth. */
  cell?: number[];
}

export function graphOf(fabric: Fabric): Graph {
  const placed = new Set(fabric.nodes.filter((node) => !node.home));
  const graph: Graph = new Map();
  for (const node of placed) {
    const neighbors = node.neighborsByPort.filter((n) => n !== node && placed.has(n));
    graph.set(node, [...new Set(neighbors)]);
  }
  return graph;
}

export function neighborsOf(graph: Graph, node: Node): Node[] {
  return graph.get(node) ?? [];
}

export function sharedNeighbors(graph: Graph, a: Node, b: Node): Node[] {
  const ofB = neighborsOf(graph, b);
  return neighborsOf(graph, a).filter((n) => ofB.includes(n));
}

/** Returns each reachable node's number of cables from the nearest of some. */
export function distances(graph: Graph, from: Node[]): Map<Node, number> {
  const distance = new Map(from.map((node) => [node, 0]));
  for (const [node, d] of distance) {
    for (const next of neighborsOf(graph, node)) {
      if (!distance.has(next)) distance.set(next, d + 1);
    }
  }
  return distance;
}

const naturally = new Intl.Collator("en", { numeric: true });

export function byLabel(a: Node, b: Node): number {
  return naturally.compare(a.label, b.label);
}
