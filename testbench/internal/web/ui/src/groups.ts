// Knows a dragonfly by its cables alone, and lays it out as a circle of groups.
import type { Node } from "./fabric";
import { byLabel, distances, neighborsOf, type Graph, type Place } from "./graph";

/** The ends of a cable inside a group share nearly the most neighbours that any two do. */
const insideShare = 0.75;
const leastGroups = 3;
const leastMembers = 3;

/** Returns the graph of the cables that are inside groups. */
function insideGroups(graph: Graph): Graph {
  const shared = new Map<Node, number[]>();
  let most = 1;
  for (const [node, neighbors] of graph) {
    const own = new Set(neighbors);
    const counts = neighbors.map((n) => neighborsOf(graph, n).filter((far) => own.has(far)).length);
    shared.set(node, counts);
    most = Math.max(most, ...counts);
  }
  const inside: Graph = new Map();
  for (const [node, counts] of shared) {
    inside.set(node, neighborsOf(graph, node).filter((_, i) => (counts[i] ?? 0) >= most * insideShare));
  }
  return inside;
}

function findGroups(graph: Graph): Node[][] {
  const inside = insideGroups(graph);
  const groups: Node[][] = [];
  const left = new Set([...graph.keys()].sort(byLabel));
  for (const first of left) {
    const group = [...distances(inside, [first]).keys()].sort(byLabel);
    for (const node of group) left.delete(node);
    groups.push(group);
  }
  return groups;
}

export function placeInGroups(graph: Graph): Map<string, Place> | undefined {
  const groups = findGroups(graph);
  if (groups.length < leastGroups || groups.some((group) => group.length < leastMembers)) return undefined;
  const turn = 2 * Math.PI;
  const groupRadius = Math.min(0.15, 0.7 / groups.length);
  const radius = 0.5 - groupRadius;
  const places = new Map<string, Place>();
  groups.forEach((group, g) => {
    const groupAngle = (turn * g) / groups.length;
    const room = (groupRadius * Math.PI) / group.length;
    group.forEach((node, i) => {
      const angle = (turn * (i - 0.5)) / group.length;
      const x = 0.5 + radius * Math.sin(groupAngle) + groupRadius * Math.sin(angle);
      const y = 0.5 - radius * Math.cos(groupAngle) - groupRadius * Math.cos(angle);
      places.set(node.name, { x, y, room });
    });
  });
  return places;
}
