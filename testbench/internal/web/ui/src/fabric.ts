// An index over the result of Map: its ports paired into links, and what is wrong with them.
import type { MapNode, MapPort, Port } from "./results";

const mellanoxHostName = /^MF0;([^:]+):/;
const guidDigitsInLabel = 6;

export class Node {
  readonly links: Link[] = [];
  readonly name: string;
  readonly isSwitch: boolean;
  /** The description, made short, and told apart from equal ones by the end of the GUID. */
  label: string;

  constructor(readonly data: MapNode) {
    this.name = data.name;
    this.isSwitch = data.type === "Switch";
    const description = data.description.trim();
    this.label = mellanoxHostName.exec(description)?.[1] ?? (description || this.name);
  }

  get manager(): "master" | "standby" | undefined {
    const port = this.data.ports.find((p) => p.is_sm);
    if (!port || this.data.off) return undefined;
    return port.master ? "master" : "standby";
  }

  get isLocked(): boolean {
    return this.data.ports.some((p) => p.m_key_set);
  }

  get lid(): number | undefined {
    return this.data.ports.find((p) => p.lid)?.lid;
  }

  /** The switch that a host is drawn with. */
  get home(): Node | undefined {
    return this.isSwitch ? undefined : this.neighbors.find((n) => n.isSwitch);
  }

  get neighbors(): Node[] {
    return this.links.map((link) => link.farFrom(this).node);
  }

  get neighborsByPort(): Node[] {
    const portOf = (link: Link) => (link.a.node === this ? link.a : link.b).port.port;
    return this.links.toSorted((a, b) => portOf(a) - portOf(b)).map((link) => link.farFrom(this).node);
  }

  portTo(neighbor: Node): number | undefined {
    return this.data.ports.find((p) => p.peer?.node === neighbor.name)?.port;
  }

  port(number: number): MapPort | undefined {
    return this.data.ports.find((p) => p.port === number);
  }

  linkAt(number: number): Link | undefined {
    return this.links.find((link) => [link.a, link.b].some((end) => end.node === this && end.port.port === number));
  }

  /** The node, or one of its ports, as a command takes it. */
  target(port?: number): string {
    // JSON has replaced any byte of the id that is not UTF-8.
    const name = this.name.includes("\ufffd") ? this.data.guid : `"${this.name}"`;
    return port === undefined ? name : `${name}[${port}]`;
  }
}

export interface End {
  node: Node;
  port: MapPort;
}

export type LinkState = "active" | "waiting" | "down" | "pulled";

export class Link {
  /** Whether it is slower or narrower than its ends allow, or than links of its kind usually are. */
  isSlow = false;
  readonly state: LinkState;

  constructor(
    readonly a: End,
    readonly b: End,
  ) {
    if (a.port.pulled) this.state = "pulled";
    else if (a.port.state === "Down") this.state = "down";
    else if (a.port.state === "Active" && b.port.state === "Active") this.state = "active";
    else this.state = "waiting";
  }

  get isTrunk(): boolean {
    return this.a.node.isSwitch && this.b.node.isSwitch;
  }

  /** The lesser of its ends' rates, which differ if an Omni-Path link has lost a lane. */
  get rate(): string | undefined {
    return gigabits(this.b.port.rate) < gigabits(this.a.port.rate) ? this.b.port.rate : this.a.port.rate;
  }

  get errorPercent(): number {
    return Math.max(this.a.port.error_percent ?? 0, this.b.port.error_percent ?? 0);
  }

  /** Whether something has gone wrong with it. Waiting for a manager is not that. */
  get isFaulty(): boolean {
    return this.state === "down" || this.state === "pulled" || this.isSlow || this.errorPercent > 0;
  }

  farFrom(node: Node): End {
    return this.a.node === node ? this.b : this.a;
  }
}

const laneGigabits: Record<string, number> = { SDR: 2.5, DDR: 5, QDR: 10, FDR10: 10.3, FDR: 14, EDR: 25, HDR: 50, NDR: 100, XDR: 200 };
const knownRates = new Map<string, number>();

/** Returns the signalling rate of a name such as 4xEDR. */
export function gigabits(rate = ""): number {
  let known = knownRates.get(rate);
  if (known === undefined) {
    const [lanes, speed] = rate.split("x");
    known = Number(lanes) * (laneGigabits[speed ?? ""] ?? 0);
    knownRates.set(rate, known);
  }
  return known;
}

/** Returns the commonest rate, and of two as common the faster. */
function usualRate(links: Link[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { rate } of links) {
    if (rate) counts.set(rate, (counts.get(rate) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1] || gigabits(b[0]) - gigabits(a[0]))[0]?.[0];
}

/** Many real nodes keep their factory's description. */
function tellApart(nodes: Node[]) {
  const uses = new Map<string, number>();
  for (const { label } of nodes) uses.set(label, (uses.get(label) ?? 0) + 1);
  for (const node of nodes) {
    if (uses.get(node.label) !== 1) node.label += " " + node.data.guid.slice(-guidDigitsInLabel);
  }
}

/** A part that has an uplink may be joined through that. */
function outsideLargestPart(nodes: Node[]): Node[] {
  const parts: Node[][] = [];
  const left = new Set(nodes);
  for (const first of left) {
    const part = [first];
    left.delete(first);
    for (const node of part) {
      for (const link of node.links) {
        const neighbor = link.farFrom(node).node;
        if (left.delete(neighbor)) part.push(neighbor);
      }
    }
    parts.push(part);
  }
  const hasUplink = (node: Node) => node.data.ports.some((p) => p.uplink);
  const smaller = parts.sort((a, b) => b.length - a.length).slice(1);
  return smaller.filter((part) => !part.some(hasUplink)).flat();
}

export class Fabric {
  readonly byName = new Map<string, Node>();
  readonly nodes: Node[];
  readonly switches: Node[];
  readonly hosts: Node[];
  readonly links: Link[] = [];
  readonly trunks: Link[];
  readonly trunkRate: string | undefined;
  readonly hostRate: string | undefined;
  readonly faultyLinks: Link[];
  readonly waitingLinks: Link[];
  readonly managers: Node[];
  readonly locked: Node[];
  readonly off: Node[];
  /** Nodes that not even a pulled cable joins to the rest. A saved fabric forgets such cables. */
  readonly cutOff: Node[];
  /** Whether a manager runs, or has left its work behind. */
  readonly isManaged: boolean;

  constructor(
    nodes: Iterable<MapNode>,
    readonly omniPath: boolean,
  ) {
    for (const data of nodes) this.byName.set(data.name, new Node(data));
    this.nodes = [...this.byName.values()];
    this.switches = this.nodes.filter((n) => n.isSwitch);
    this.hosts = this.nodes.filter((n) => !n.isSwitch);
    for (const node of this.nodes) this.addLinks(node);
    tellApart(this.nodes);

    this.trunks = this.links.filter((link) => link.isTrunk);
    this.trunkRate = usualRate(this.trunks);
    this.hostRate = usualRate(this.links.filter((link) => !link.isTrunk));
    for (const link of this.links) {
      const belowUsual = link.rate !== undefined && gigabits(link.rate) < gigabits(this.usualRateOf(link));
      link.isSlow = belowUsual || Boolean(link.a.port.could_be ?? link.b.port.could_be);
    }
    this.faultyLinks = this.links.filter((link) => link.isFaulty);
    this.waitingLinks = this.links.filter((link) => link.state === "waiting");
    this.managers = this.nodes.filter((n) => n.manager);
    this.locked = this.nodes.filter((n) => n.isLocked);
    this.off = this.nodes.filter((n) => n.data.off);
    this.cutOff = outsideLargestPart(this.nodes);
    this.isManaged = this.managers.length > 0 || this.waitingLinks.length === 0 || this.links.some((link) => link.state === "active");
  }

  /** Adds each link from its lesser end. Both ends must name each other, since they were read at different moments. */
  private addLinks(node: Node) {
    for (const port of node.data.ports) {
      const peer = port.peer;
      if (!peer || peer.node < node.name || (peer.node === node.name && peer.port < port.port)) continue;
      const far = this.byName.get(peer.node);
      const farPort = far?.port(peer.port);
      if (!far || farPort?.peer?.node !== node.name || farPort.peer.port !== port.port) continue;
      const link = new Link({ node, port }, { node: far, port: farPort });
      this.links.push(link);
      node.links.push(link);
      if (far !== node) far.links.push(link);
    }
  }

  usualRateOf(link: Link): string | undefined {
    return link.isTrunk ? this.trunkRate : this.hostRate;
  }

  linkAt(port: Port): Link | undefined {
    return this.byName.get(port.node)?.linkAt(port.port);
  }

  /** Returns the nodes whose description, id, GUID or LID fits a text, the exact fits first. */
  search(text: string): Node[] {
    const wanted = text.trim().toLowerCase();
    if (wanted === "") return [];
    const lid = Number(wanted.replace(/^lid\s*/, ""));
    const hex = /^(?:0x)?0*([0-9a-f]{4,16})$/.exec(wanted)?.[1];
    const hasLID = (p: MapPort) => p.lid !== undefined && lid >= p.lid && lid < p.lid + 2 ** (p.lmc ?? 0);
    const exact: Node[] = [];
    const partial: Node[] = [];
    for (const node of this.nodes) {
      const texts = [node.name.toLowerCase(), node.data.description.toLowerCase(), node.label.toLowerCase()];
      const guids = [node.data.guid, ...node.data.ports.map((p) => p.guid ?? "")];
      if (texts.includes(wanted) || node.data.ports.some(hasLID)) exact.push(node);
      else if (texts.some((t) => t.includes(wanted)) || (hex && guids.some((g) => g.includes(hex)))) partial.push(node);
    }
    return [...exact, ...partial];
  }
}

/** Returns "1 link" or "2 links". */
export function counted(n: number, noun: string, plural = noun + "s"): string {
  return `${n.toLocaleString("en")} ${n === 1 ? noun : plural}`;
}
