// Knows a mesh, a torus or a hypercube by its cables alone, and lays it out as a grid.
import type { Node } from "./fabric";
import { byLabel, neighborsOf, sharedNeighbors, type Graph, type Place } from "./graph";

/** The switches along one dimension, through an origin that all axes share. */
type Axis = Node[];

/** A position on each axis. */
type Cell = number[];

/** A missing cable beside an axis hides it, so other origins get a try. */
const originsToTry = 32;
/** No grid's switch has more trunks, and the search would be slow. */
const mostNeighbors = 32;
/** A grid may lack this share of its switches. */
const missingShare = 0.1;

export function placeInGrid(graph: Graph): Map<string, Place> | undefined {
  const nodes = [...graph.keys()].sort(byLabel);
  if (nodes.some((node) => neighborsOf(graph, node).length > mostNeighbors)) return undefined;
  const step = Math.floor(nodes.length / originsToTry) + 1;
  for (const origin of nodes.filter((_, i) => i % step === 0)) {
    const axes = axesThrough(graph, origin);
    const size = product(axes.map((axis) => axis.length));
    if (axes.length < 2 || size < nodes.length || size * (1 - missingShare) > nodes.length) continue;
    const cells = fillCells(graph, axes, origin);
    if (cells.size === nodes.length) return placeCells(cells, axes);
  }
  return undefined;
}

function product(numbers: number[]): number {
  return numbers.reduce((a, b) => a * b, 1);
}

/** Two cables of a switch are in different dimensions if they are sides of a square. */
function isInLine(graph: Graph, before: Node, after: Node): boolean {
  return neighborsOf(graph, before).includes(after) || sharedNeighbors(graph, before, after).length === 1;
}

/** Goes straight on from the last two switches of an axis. */
function extendAxis(graph: Graph, axis: Axis) {
  for (;;) {
    const [before, last] = axis.slice(-2);
    if (!before || !last) return;
    const inLine = neighborsOf(graph, last).filter((n) => !axis.includes(n) && isInLine(graph, before, n));
    // Where a square lacks a cable, several seem in line. Most grids use one port for one direction.
    const next = inLine.find((n) => last.portTo(n) === before.portTo(last)) ?? inLine[0];
    if (!next) return;
    axis.push(next);
  }
}

/** Returns the axes, the longest first. */
function axesThrough(graph: Graph, origin: Node): Axis[] {
  const axes: Axis[] = [];
  for (const neighbor of neighborsOf(graph, origin)) {
    if (axes.some((axis) => axis.includes(neighbor))) continue;
    const axis = [origin, neighbor];
    extendAxis(graph, axis);
    extendAxis(graph, axis.reverse());
    axes.push(axis.reverse());
  }
  return joinPairs(graph, axes, origin).sort((a, b) => b.length - a.length);
}

/** A ring of four is a square, so it was taken for two axes of two switches. */
function joinPairs(graph: Graph, axes: Axis[], origin: Node): Axis[] {
  const joined: Axis[] = [];
  for (const axis of axes) {
    const previous = joined.at(-1);
    const a = previous?.length === 2 && previous[1];
    const b = axis.length === 2 && axis[1];
    const corner = a && b && sharedNeighbors(graph, a, b).find((n) => n !== origin);
    if (corner) previous.push(corner, b);
    else joined.push(axis);
  }
  return joined;
}

function cellsBeside(graph: Graph, axes: Axis[], cell: Cell): Cell[] {
  return axes.flatMap((axis, dimension) => {
    const onAxis = axis[cell[dimension] ?? 0];
    const positions = onAxis ? neighborsOf(graph, onAxis).map((n) => axis.indexOf(n)) : [];
    return positions.filter((position) => position >= 0).map((position) => cell.with(dimension, position));
  });
}

/** Starts from the axes, and gives a switch its cell once only one free cell is beside all its neighbours. */
function fillCells(graph: Graph, axes: Axis[], origin: Node): Map<Node, Cell> {
  const cells = new Map<Node, Cell>();
  const taken = new Set<string>();
  const beside = new Map<Node, Map<string, Cell>>();
  const waiting = new Set<Node>();
  const put = (node: Node, cell: Cell) => {
    cells.set(node, cell);
    taken.add(cell.join());
    beside.set(node, new Map(cellsBeside(graph, axes, cell).map((c) => [c.join(), c])));
    for (const neighbor of neighborsOf(graph, node)) waiting.add(neighbor);
  };
  const originCell = axes.map((axis) => axis.indexOf(origin));
  axes.forEach((axis, dimension) => axis.forEach((node, position) => put(node, originCell.with(dimension, position))));

  let placedBefore = 0;
  while (cells.size > placedBefore) {
    placedBefore = cells.size;
    for (const node of waiting) {
      if (cells.has(node)) continue;
      const [first, ...others] = neighborsOf(graph, node).flatMap((n) => beside.get(n) ?? []);
      const [only, second] = [...(first ?? [])].filter(([key]) => !taken.has(key) && others.every((other) => other.has(key)));
      if (only && !second) put(node, only[1]);
    }
  }
  return cells;
}

/** The share of a column and of a row through which the further dimensions run, on a diagonal. */
const depthShare = 0.85;

function placeCells(cells: Map<Node, Cell>, axes: Axis[]): Map<string, Place> {
  const [columns = 1, rows = 1, ...further] = axes.map((axis) => axis.length);
  const depths = product(further);
  const depthStep = depthShare / depths;
  const width = columns - 1 + (depths - 1) * depthStep;
  const height = rows - 1 + (depths - 1) * depthStep;
  const room = (depths === 1 ? 0.5 : depthStep) / width;
  const places = new Map<string, Place>();
  for (const [node, [column = 0, row = 0, ...rest]] of cells) {
    const depth = rest.reduce((sum, position, i) => sum * (further[i] ?? 1) + position, 0);
    const x = (column + depth * depthStep) / width;
    const y = (row + depth * depthStep) / height;
    places.set(node.name, { x, y, room, cell: [column, row, depth] });
  }
  return places;
}
