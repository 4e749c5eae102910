import { counted, type Fabric, type Link, type Node } from "./fabric";
import { describeLink, Facts, LongList, NodeLink, Note, Toned, type Tone } from "./parts";
import type { Verify } from "./results";
import { addressOf } from "./view";

interface SummaryProps {
  fabric: Fabric;
  /** The latest quick verdict, if there is one. */
  routes: Verify | undefined;
  /** Whether the Verify panel shows a failure. */
  hasFindings: boolean;
}

/** Says in one line whether all is well. */
export function Summary({ fabric, routes, hasFindings }: SummaryProps) {
  const down = fabric.faultyLinks.filter((link) => link.state === "down" || link.state === "pulled").length;
  const lossy = fabric.faultyLinks.filter((link) => link.errorPercent > 0).length;
  const slow = fabric.faultyLinks.filter((link) => link.isSlow).length;
  const waiting = fabric.waitingLinks.length;
  const failed = routes?.unicast?.failed ?? 0;
  const troubles: [boolean, Tone, string][] = [
    [!fabric.isManaged, "faint", "Waiting for a subnet manager"],
    [fabric.isManaged && failed > 0, "bad", counted(failed, "route fails", "routes fail")],
    [fabric.isManaged && routes?.lids?.ok === false, "bad", "LIDs are wrong"],
    [hasFindings, "bad", "Verify fails"],
    [fabric.off.length > 0, "bad", `${counted(fabric.off.length, "node")} off`],
    [fabric.cutOff.length > 0, "bad", `${counted(fabric.cutOff.length, "node")} cut off`],
    [down > 0, "bad", `${counted(down, "link")} down`],
    [fabric.isManaged && waiting > 0, "warn", `${counted(waiting, "link")} not Active`],
    [slow > 0, "warn", counted(slow, "slow link")],
    [lossy > 0, "warn", counted(lossy, "lossy link")],
  ];
  const present = troubles.filter(([isSo]) => isSo);
  return (
    <a class="summary" aria-live="polite" href={addressOf({ tab: "overview" })}>
      {present.map(([, tone, text]) => <Toned key={text} tone={tone}>{text}</Toned>)}
      {present.length === 0 && <Toned tone="good">{routes ? "All is well: links are Active and routes arrive" : "All links are Active"}</Toned>}
    </a>
  );
}

function RoutesVerdict({ fabric, routes }: { fabric: Fabric; routes: Verify | undefined }) {
  const verify = addressOf({ tab: "verify" });
  const unicast = routes?.unicast;
  if (!fabric.isManaged) return <span class="faint">none yet</span>;
  if (!unicast) return <a href={verify}>Verify them</a>;
  if (unicast.failed > 0) return <a href={verify}><Toned tone="bad">{unicast.failed} of {unicast.routes.toLocaleString("en")} fail</Toned></a>;
  return <Toned tone="good">{unicast.routes.toLocaleString("en")} checked, none fails</Toned>;
}

function showLink(link: Link) {
  const isDown = link.state === "down" || link.state === "pulled";
  return (
    <>
      <NodeLink node={link.a.node} port={link.a.port.port} /> – <NodeLink node={link.b.node} port={link.b.port.port} />
      <br />
      <Toned tone={isDown ? "bad" : "warn"}>{describeLink(link)}</Toned>
    </>
  );
}

function showNode(node: Node) {
  return <NodeLink node={node} />;
}

function HowToStart({ fabric }: { fabric: Fabric }) {
  const example = fabric.omniPath ? <>opa-fm under <code>smad exec</code></> : <code>smad exec -- opensm</code>;
  return <Note>Links stay in Init until a manager runs, such as {example}.</Note>;
}

export function Overview({ fabric, routes }: { fabric: Fabric; routes: Verify | undefined }) {
  const links = [...new Set([...fabric.faultyLinks, ...(fabric.isManaged ? fabric.waitingLinks : [])])];
  const managers = fabric.managers.map((node) => <div key={node.name}><NodeLink node={node} /> {node.manager}</div>);
  return (
    <>
      <Facts
        rows={[
          ["Fabric", fabric.omniPath ? "Omni-Path" : "InfiniBand"],
          ["Nodes", `${counted(fabric.switches.length, "switch", "switches")}, ${counted(fabric.hosts.length, "host")}`],
          ["Links", `${fabric.links.length.toLocaleString("en")}, of which ${fabric.trunks.length.toLocaleString("en")} join switches`],
          ["Manager", managers.length > 0 ? managers : <span class="faint">none is running</span>],
          ["Routes", <RoutesVerdict fabric={fabric} routes={routes} />],
        ]}
      />
      {!fabric.isManaged && <HowToStart fabric={fabric} />}
      {fabric.off.length > 0 && <><h3>Powered off</h3><LongList items={fabric.off} show={showNode} /></>}
      {fabric.cutOff.length > 0 && <><h3>Cut off: no cable leads there</h3><LongList items={fabric.cutOff} show={showNode} /></>}
      <h3>Links to look at</h3>
      {links.length > 0 ? <LongList items={links} show={showLink} /> : <Note>No link is down, slow or lossy.</Note>}
      {fabric.locked.length > 0 && <><h3>Locked with an M_Key</h3><LongList items={fabric.locked} show={showNode} /></>}
      <h3>Keys</h3>
      <Note>
        <kbd>/</kbd> searches, <kbd>:</kbd> types a command, <kbd>m</kbd> goes to the map. There the arrows move between nodes,
        and <kbd>+</kbd> <kbd>-</kbd> <kbd>0</kbd> zoom.
      </Note>
    </>
  );
}
