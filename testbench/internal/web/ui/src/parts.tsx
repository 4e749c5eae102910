// Small pieces that several panels use.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Fabric, Link, Node } from "./fabric";
import type { Answer, Port } from "./results";
import { addressOf, nodeView } from "./view";

export function NodeLink({ node, port }: { node: Node; port?: number }) {
  return (
    <a href={addressOf(nodeView(node.name, port))}>
      <bdi>{node.label}</bdi>
      {port ? ` [${port}]` : ""}
    </a>
  );
}

/** A port that a result names. Its node may have been removed since. */
export function PortLink({ fabric, port }: { fabric: Fabric; port: Port }) {
  const node = fabric.byName.get(port.node);
  return node ? <NodeLink node={node} port={port.port} /> : <bdi>{port.node}</bdi>;
}

export function describeLink(link: Link): string {
  if (link.state === "pulled") return "cable pulled";
  if (link.state === "down") return `Down (${link.a.port.physical_state ?? ""}, ${link.b.port.physical_state ?? ""})`;
  const couldBe = link.a.port.could_be ?? link.b.port.could_be;
  const states = new Set([link.a.port.state, link.b.port.state]);
  const parts = [`${[...states].join("/")} ${link.rate ?? ""}`];
  if (link.isSlow) parts.push(couldBe ? `could be ${couldBe}` : "slower than most");
  if (link.errorPercent > 0) parts.push(`loses ${link.errorPercent}%`);
  return parts.join(", ");
}

export type Tone = "good" | "warn" | "bad" | "faint";

const signs: Record<Tone, string> = { good: "✓", warn: "▲", bad: "✕", faint: "○" };

/** A verdict, with a sign beside its colour. */
export function Toned({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return (
    <span class={tone}>
      <span aria-hidden="true">{signs[tone]} </span>
      {children}
    </span>
  );
}

export function Note({ children }: { children: ComponentChildren }) {
  return <p class="note">{children}</p>;
}

/** Stands in for a result that has not come, or has failed. */
export function Pending({ answer }: { answer: Answer<unknown> | undefined }) {
  if (!answer) return <Note>Asking the bench…</Note>;
  return <p><Toned tone="bad">{answer.error}</Toned></p>;
}

const shownAtOnce = 20;

/** A list that shows more of itself on demand. */
export function LongList<T>({ items, show }: { items: T[]; show: (item: T, index: number) => ComponentChildren }) {
  const [shown, setShown] = useState(shownAtOnce);
  return (
    <ul class="list">
      {items.slice(0, shown).map((item, i) => <li key={i}>{show(item, i)}</li>)}
      {items.length > shown && (
        <li><button onClick={() => setShown(shown * 4)}>Show more of {items.length.toLocaleString("en")}</button></li>
      )}
    </ul>
  );
}

export function Facts({ rows }: { rows: [string, ComponentChildren][] }) {
  return (
    <dl class="facts">
      {rows.flatMap(([name, value]) => [<dt>{name}</dt>, <dd>{value}</dd>])}
    </dl>
  );
}

export interface Choice {
  id: string;
  label: string;
}

/** Links that choose a view, of which one is the present one. */
export function Tabs({ choices, current, viewKey }: { choices: Choice[]; current: string; viewKey: "tab" | "show" }) {
  return (
    <nav class={`tabs ${viewKey}`}>
      {choices.map(({ id, label }) => (
        <a key={id} href={addressOf({ [viewKey]: id })} aria-current={id === current ? "page" : undefined}>{label}</a>
      ))}
    </nav>
  );
}
