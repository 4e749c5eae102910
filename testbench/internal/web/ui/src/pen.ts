// The few strokes that the map is made of.
import type { Line, Point } from "./scene";

const colorNames = ["ground", "panel", "text", "faint", "wire", "accent", "good", "warn", "bad"] as const;
export type Color = (typeof colorNames)[number];

export interface Stroke {
  color: Color;
  width: number;
  dash?: number[];
  alpha?: number;
}

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

export function boxAround(at: Point, width: number, height: number): Box {
  return { left: at.x - width / 2, top: at.y - height / 2, width, height };
}

const lineHeight = 13;
/** The size of the squares by which labels keep out of each other's way. */
const cell = 4;

export class Pen {
  private readonly colors = new Map<Color, string>();
  private readonly taken = new Set<number>();

  /** It takes its colours from the style sheet, so the map follows the light or dark theme. */
  constructor(readonly context: CanvasRenderingContext2D) {
    const style = getComputedStyle(context.canvas);
    for (const name of colorNames) this.colors.set(name, style.getPropertyValue(`--${name}`));
    context.font = `11px ${style.fontFamily}`;
    context.textAlign = "center";
    context.textBaseline = "middle";
    context.lineJoin = "round";
  }

  private color(name: Color): string {
    return this.colors.get(name) ?? "";
  }

  private use(stroke: Stroke) {
    this.context.strokeStyle = this.color(stroke.color);
    this.context.lineWidth = stroke.width;
    this.context.setLineDash(stroke.dash ?? []);
    this.context.globalAlpha = stroke.alpha ?? 1;
  }

  /** A line from a point to itself is a cable between two ports of one node, and is drawn as a loop. */
  line({ from, to, via }: Line, stroke: Stroke) {
    const c = this.context;
    this.use(stroke);
    c.beginPath();
    if (from.x === to.x && from.y === to.y) {
      c.arc(from.x + 22, from.y - 10, 10, 0, 2 * Math.PI);
    } else {
      c.moveTo(from.x, from.y);
      if (via) c.quadraticCurveTo(via.x, via.y, to.x, to.y);
      else c.lineTo(to.x, to.y);
    }
    c.stroke();
    c.globalAlpha = 1;
  }

  cross(at: Point, size: number, color: Color) {
    const stroke = { color, width: 2 };
    this.line({ from: { x: at.x - size, y: at.y - size }, to: { x: at.x + size, y: at.y + size } }, stroke);
    this.line({ from: { x: at.x - size, y: at.y + size }, to: { x: at.x + size, y: at.y - size } }, stroke);
    this.claim(boxAround(at, 2 * size, 2 * size));
  }

  arrowhead(at: Point, toward: Point, color: Color) {
    const c = this.context;
    c.save();
    c.translate(at.x, at.y);
    c.rotate(Math.atan2(toward.y - at.y, toward.x - at.x));
    c.fillStyle = this.color(color);
    c.fill(new Path2D("M7 0 L-5 6 L-5 -6 Z"));
    c.restore();
  }

  shape(box: Box, radius: number, fill: Color | undefined, stroke: Stroke) {
    const c = this.context;
    this.use(stroke);
    c.beginPath();
    c.roundRect(box.left, box.top, box.width, box.height, radius);
    if (fill) {
      c.fillStyle = this.color(fill);
      c.fill();
    }
    c.stroke();
    c.globalAlpha = 1;
  }

  padlock(at: Point) {
    this.shape(boxAround({ x: at.x, y: at.y - 3 }, 5, 8), 3, undefined, { color: "text", width: 1.2 });
    this.shape(boxAround({ x: at.x, y: at.y + 1 }, 8, 6), 1, "text", { color: "ground", width: 1 });
  }

  text(text: string, at: Point, color: Color) {
    this.context.fillStyle = this.color(color);
    this.context.fillText(text, at.x, at.y);
  }

  width(text: string): number {
    return this.context.measureText(text).width;
  }

  /** Writes on a filled plate, over whatever is there. */
  badge(text: string, at: Point, color: Color) {
    const box = boxAround(at, this.width(text) + 8, lineHeight + 2);
    this.shape(box, 3, color, { color: "ground", width: 1 });
    this.text(text, { x: at.x, y: at.y + 0.5 }, "ground");
    this.claim(box);
  }

  /** Writes a label unless it would cover another, and reports whether it did. */
  label(text: string, at: Point, color: Color): boolean {
    if (this.taken.has(cellOf(at.x, at.y))) return false;
    const box = boxAround(at, this.width(text) + 4, lineHeight - 3);
    if (cellsOf(box).some((c) => this.taken.has(c))) return false;
    this.claim(box);
    this.use({ color: "ground", width: 4 });
    this.context.strokeText(text, at.x, at.y);
    this.text(text, at, color);
    return true;
  }

  /** Writes a label downward from a point, for a crowded row, unless it would cover another. */
  steepLabel(text: string, at: Point, color: Color) {
    const box = { left: at.x - cell / 2, top: at.y + cell, width: cell, height: this.width(text) };
    if (cellsOf(box).some((c) => this.taken.has(c))) return;
    this.claim(box);
    const c = this.context;
    c.save();
    c.translate(at.x, at.y);
    c.rotate(Math.PI / 2);
    c.textAlign = "left";
    this.text(text, { x: 0, y: 0 }, color);
    c.restore();
  }

  /** Keeps later labels off an area. */
  claim(box: Box) {
    for (const c of cellsOf(box)) this.taken.add(c);
  }
}

function cellOf(x: number, y: number): number {
  return Math.floor(x / cell) * 4096 + Math.floor(y / cell);
}

function cellsOf(box: Box): number[] {
  const cells = [];
  for (let x = box.left; x < box.left + box.width; x += cell) {
    for (let y = box.top; y < box.top + box.height; y += cell) cells.push(cellOf(x, y));
  }
  return cells;
}
