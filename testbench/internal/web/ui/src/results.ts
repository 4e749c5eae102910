// The parts of the console's results that the page uses. Go's package testbench/result defines them.

export interface Port {
  node: string;
  port: number;
}

export interface Hop {
  out: Port;
  in: Port;
}

export interface MapPort {
  port: number;
  peer?: Port;
  pulled?: boolean;
  uplink?: boolean;
  state: string;
  physical_state?: string;
  rate?: string;
  could_be?: string;
  error_percent?: number;
  guid?: string;
  lid?: number;
  lmc?: number;
  is_sm?: boolean;
  master?: boolean;
  m_key_set?: boolean;
}

export interface MapNode {
  name: string;
  type: string;
  description: string;
  guid: string;
  num_ports: number;
  off?: boolean;
  ports: MapPort[];
}

export interface FabricEvent {
  time: string;
  node?: string;
  kind: string;
  port: number;
  trap?: number;
  text: string;
}

/** One message of the stream. The first has the whole fabric. */
export interface Update {
  omni_path: boolean;
  nodes: MapNode[];
  removed?: string[];
  events?: FabricEvent[];
  lost?: number;
}

export interface Show {
  port: Port;
  attributes: { name: string; fields: { name: string; value: string }[] }[] | null;
  counters: { name: string; value: string }[];
}

export interface Dump {
  nodes: { switch?: { routes: number[] } }[];
}

export interface Route {
  from: Port;
  to: Port;
  to_lid: number;
  hops: Hop[];
  arrives: boolean;
}

export interface Finding {
  kind: string;
  text: string;
  at: Port;
  from?: Port;
  to?: Port;
  lid?: number;
  routes?: number;
}

export interface Verdict {
  ok: boolean;
  findings?: Finding[];
  omitted?: number;
}

export interface LinkLoad extends Hop {
  routes: number;
}

export interface Group {
  mlid: number;
  members: Port[];
  links: Hop[];
}

export interface Verify {
  ok: boolean;
  cut_off?: Port[];
  open_ends?: Port[];
  lids?: Verdict & { lids: number; end_ports: number };
  unicast?: Verdict & { routes: number; failed: number; longer_than_shortest: number; links: LinkLoad[] };
  credit_loops?: Verdict & { sl_source: string; sls: number[]; cycle?: (Hop & { vl: number })[] };
  multicast?: Verdict & { groups: Group[] };
  partitions?: Verdict & { partitions: unknown[] };
}

export interface Answer<T> {
  ok: boolean;
  error?: string;
  output?: string;
  result?: T;
}
