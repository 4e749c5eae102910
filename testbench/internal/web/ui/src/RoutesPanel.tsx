import { useResult } from "./bench";
import { counted, type Fabric } from "./fabric";
import { LongList, Note, Pending, PortLink, Tabs, Toned } from "./parts";
import type { Hop, Route, Verify } from "./results";
import { Search } from "./Search";
import { addressOf, go, useOverlay, type Overlay, type View } from "./view";

export interface PanelProps {
  fabric: Fabric;
  view: View;
  showOverlay: (overlay: Overlay) => void;
}

// The stream says nothing of the tables, so these panels keep asking.
const refreshMilliseconds = 700;

const choices = [
  { id: "path", label: "Path" },
  { id: "multicast", label: "Multicast" },
  { id: "load", label: "Routes per link" },
];

export function RoutesPanel(props: PanelProps) {
  const current = props.view.show ?? "path";
  return (
    <>
      <Tabs choices={choices} current={current} viewKey="show" />
      {current === "path" && <Path {...props} />}
      {current === "multicast" && <Multicast {...props} />}
      {current === "load" && <Loads {...props} />}
    </>
  );
}

export function HopLine({ fabric, hop }: { fabric: Fabric; hop: Hop }) {
  return <><PortLink fabric={fabric} port={hop.out} /> → <PortLink fabric={fabric} port={hop.in} /></>;
}

function Path({ fabric, view, showOverlay }: PanelProps) {
  const from = fabric.byName.get(view.from ?? "");
  const to = fabric.byName.get(view.to ?? "");
  const answer = useResult<Route>(from && to ? `Route ${from.target()} ${to.target()}` : null, refreshMilliseconds);
  const route = answer?.result;
  useOverlay(showOverlay, () => {
    if (!route) return {};
    const last = route.hops.at(-1)?.in ?? route.from;
    return { hops: route.hops, marks: route.arrives ? [] : [{ at: last, text: "dropped here" }] };
  }, [route]);

  return (
    <>
      <div class="actions">
        <Search id="from" label="From" fabric={fabric} chosen={from} choose={(node) => go({ from: node.name })} />
        <Search id="to" label="To" fabric={fabric} chosen={to} choose={(node) => go({ to: node.name })} />
        <a class="button" href={addressOf({ from: view.to, to: view.from })}>Swap</a>
      </div>
      {!(from && to) && <Note>Choose two nodes, to follow the switches' tables from one to the other.</Note>}
      {from && to && !route && <Pending answer={answer} />}
      {route && (
        <>
          <p>
            <Toned tone={route.arrives ? "good" : "bad"}>
              {route.arrives ? `Arrives at LID ${route.to_lid} in ${counted(route.hops.length, "hop")}` : `Dropped: ${answer.error ?? ""}`}
            </Toned>
          </p>
          <LongList items={route.hops} show={(hop) => <><HopLine fabric={fabric} hop={hop} /> <span class="faint">{fabric.linkAt(hop.out)?.rate}</span></>} />
        </>
      )}
    </>
  );
}

function hex(mlid: number): string {
  return "0x" + mlid.toString(16);
}

function Multicast({ fabric, view, showOverlay }: PanelProps) {
  const answer = useResult<Verify>("Verify multicast", refreshMilliseconds);
  const multicast = answer?.result?.multicast;
  const group = multicast?.groups.find((g) => hex(g.mlid) === view.group) ?? multicast?.groups[0];
  const findings = (multicast?.findings ?? []).filter((finding) => finding.lid === group?.mlid);
  useOverlay(showOverlay, () => ({ hops: group?.links, isTree: true, marks: findings.map(({ at, kind }) => ({ at, text: kind })) }), [group]);
  if (!multicast) return <Pending answer={answer} />;
  if (!group) return <Note>No switch has a multicast group. Make one with <code>Join "H0" ff12::1</code> on two hosts.</Note>;
  return (
    <>
      <div class="actions">
        <select aria-label="Group" value={hex(group.mlid)} onChange={(event) => go({ group: event.currentTarget.value })}>
          {multicast.groups.map((g) => <option key={g.mlid} value={hex(g.mlid)}>{hex(g.mlid)}: {counted(g.members.length, "member")}</option>)}
        </select>
      </div>
      <LongList items={findings} show={(finding) => <Toned tone="bad">{finding.text}</Toned>} />
      <h3>Members</h3>
      <LongList items={group.members} show={(member) => <PortLink fabric={fabric} port={member} />} />
    </>
  );
}

function Loads({ fabric, showOverlay }: PanelProps) {
  const answer = useResult<Verify>("Verify unicast", refreshMilliseconds);
  const loads = answer?.result?.unicast?.links;
  useOverlay(showOverlay, () => ({ loads }), [loads]);
  if (!loads) return <Pending answer={answer} />;
  if (loads.length === 0) return <Note>No cable joins two switches.</Note>;
  const sorted = loads.toSorted((a, b) => b.routes - a.routes);
  return (
    <>
      <Note>
        Each link between switches carries {sorted.at(-1)?.routes} to {sorted[0]?.routes} routes between hosts. On the map, each half of
        a link is as wide as the routes that leave by it.
      </Note>
      <LongList items={sorted} show={(load) => <><span class="number">{load.routes}</span> <HopLine fabric={fabric} hop={load} /></>} />
    </>
  );
}
