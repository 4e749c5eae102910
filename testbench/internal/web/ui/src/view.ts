// What is being looked at. It lives in the address, so that it can be shared and Back works.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Hop, LinkLoad, Port } from "./results";

const keys = ["tab", "node", "port", "show", "from", "to", "group", "finding", "sl"] as const;

export type View = Partial<Record<(typeof keys)[number], string>>;

function parse(hash: string): View {
  const query = new URLSearchParams(hash.slice(1));
  const view: View = {};
  for (const key of keys) view[key] = query.get(key) ?? undefined;
  return view;
}

/** Returns the address of the present view with some changes. undefined takes a key away. */
export function addressOf(changes: View): string {
  const view = { ...parse(location.hash), ...changes };
  const query = new URLSearchParams();
  for (const key of keys) {
    const value = view[key];
    if (value !== undefined) query.set(key, value);
  }
  return "#" + query.toString();
}

export function go(changes: View) {
  location.hash = addressOf(changes);
}

export function nodeView(node: string, port?: number): View {
  return { tab: "node", node, port: port?.toString() };
}

export function useView(): View {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return useMemo(() => parse(hash), [hash]);
}

/** What a panel draws over the map. */
export interface Overlay {
  hops?: Hop[];
  /** The hops are a fault's, not a good route's. */
  isFault?: boolean;
  /** The hops form a tree, and have no direction. */
  isTree?: boolean;
  marks?: { at: Port; text: string }[];
  loads?: LinkLoad[];
}

/** Shows an overlay for as long as a panel is open. */
export function useOverlay(show: (overlay: Overlay) => void, make: () => Overlay, inputs: unknown[]) {
  useEffect(() => {
    show(make());
    return () => show({});
  }, inputs);
}
