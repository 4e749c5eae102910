import { useState } from "preact/hooks";
import { useResult } from "./bench";
import type { Fabric, Node } from "./fabric";
import { describeLink, Facts, NodeLink, Note, Pending, Toned } from "./parts";
import type { Dump, MapPort, Show } from "./results";
import { addressOf } from "./view";

interface Props {
  fabric: Fabric;
  node: Node;
  port: number | undefined;
  act: (command: string) => void;
}

const refreshMilliseconds = 1000;

export function NodePanel({ fabric, node, port, act }: Props) {
  const { data } = node;
  const current = node.port(port ?? -1) ?? data.ports.find((p) => !node.isSwitch && p.peer) ?? data.ports[0];
  const end = node.isSwitch ? node.port(0) : current;
  const roles = [node.manager && `${node.manager} manager`, node.isLocked && "locked with an M_Key", data.off && "powered off"];
  return (
    <>
      <h2><bdi>{data.description || data.name}</bdi></h2>
      <Facts
        rows={[
          ["Node", [`${data.type} of ${data.num_ports} port${data.num_ports > 1 ? "s" : ""}`, ...roles].filter(Boolean).join(", ")],
          ["Id", <code>{data.name}</code>],
          ["GUID", <code>{data.guid}</code>],
          ["LID", end?.lid ? `${end.lid}${end.lmc ? `, LMC ${end.lmc}` : ""}` : "none"],
        ]}
      />
      <div class="actions">
        <button onClick={() => act(`Power ${node.target()} ${data.off ? "on" : "off"}`)}>{data.off ? "Power on" : "Power off"}</button>
        <a class="button" href={addressOf({ tab: "routes", show: "path", from: node.name })}>Route from here</a>
        <a class="button" href={addressOf({ tab: "routes", show: "path", to: node.name })}>Route to here</a>
      </div>
      <div class="ports">
        <table>
          <thead><tr><th>Port</th><th>Link</th><th>Neighbour</th></tr></thead>
          <tbody>{data.ports.map((p) => <PortRow key={p.port} node={node} port={p} isCurrent={p === current} />)}</tbody>
        </table>
      </div>
      {current && (
        <>
          <h3>Port {current.port}</h3>
          <PortActions fabric={fabric} node={node} port={current} act={act} />
          <PortDetails target={node.target(current.port)} />
        </>
      )}
      {node.isSwitch && <ForwardingTable key={node.name} node={node} />}
    </>
  );
}

function PortRow({ node, port, isCurrent }: { node: Node; port: MapPort; isCurrent: boolean }) {
  const link = node.linkAt(port.port);
  const far = port.peer && link?.farFrom(node).node;
  const state = link ? describeLink(link) : [port.state, port.physical_state].filter(Boolean).join("/");
  const isDown = link?.state === "down" || link?.state === "pulled";
  const alone = port.uplink ? "an uplink" : port.port === 0 ? "the switch itself" : "no cable";
  return (
    <tr aria-current={isCurrent}>
      <td><a class="number" href={addressOf({ port: String(port.port) })} aria-label={`Port ${port.port}`}>{port.port}</a></td>
      <td>{link?.isFaulty ? <Toned tone={isDown ? "bad" : "warn"}>{state}</Toned> : state}</td>
      <td>{far ? <NodeLink node={far} port={port.peer?.port} /> : <span class="faint">{alone}</span>}</td>
    </tr>
  );
}

/** Returns the faults that suit a port, each with its command. */
function faultsOf(fabric: Fabric, node: Node, port: number): [string, string][] {
  const target = node.target(port);
  const faults: [boolean, string, string][] = [
    [port > 0, "Link integrity error", `Inject ${target} link-integrity`],
    [port > 0, "Buffer overrun", `Inject ${target} buffer-overrun`],
    [port > 0 && node.isSwitch, "Flow watchdog", `Inject ${target} flow-watchdog`],
    [port > 0 && fabric.omniPath, "Lose a lane", `Inject ${target} width-downgrade`],
    [true, "Lose 10% of packets", `Error ${target} 10`],
    [true, "Stop losing packets", `Error ${target} 0`],
    [true, "Mute the agent", `Mute ${node.target()} on`],
    [true, "Unmute the agent", `Mute ${node.target()} off`],
  ];
  return faults.filter(([suits]) => suits).map(([, label, command]) => [label, command]);
}

function PortActions({ fabric, node, port, act }: Omit<Props, "port"> & { port: MapPort }) {
  const faults = faultsOf(fabric, node, port.port);
  const [label, setLabel] = useState("");
  const fault = faults.find(([l]) => l === label) ?? faults[0];
  return (
    <div class="actions">
      {port.peer && (
        <button onClick={() => act(`${port.pulled ? "ReLink" : "Unlink"} ${node.target(port.port)}`)}>
          {port.pulled ? "Restore cable" : "Pull cable"}
        </button>
      )}
      <select aria-label="Fault" value={fault?.[0]} onChange={(event) => setLabel(event.currentTarget.value)}>
        {faults.map(([l]) => <option key={l}>{l}</option>)}
      </select>
      <button onClick={() => fault && act(fault[1])}>Apply</button>
    </div>
  );
}

function PortDetails({ target }: { target: string }) {
  const answer = useResult<Show>(`Show ${target}`, refreshMilliseconds);
  const show = answer?.result;
  if (!show) return <Pending answer={answer} />;
  const moved = show.counters.filter((counter) => counter.value !== "0");
  return (
    <>
      <details open>
        <summary>Counters</summary>
        <Facts rows={moved.map(({ name, value }) => [name, BigInt(value).toLocaleString("en")])} />
        <Note>{moved.length > 0 ? "The others are 0." : "All are 0."}</Note>
      </details>
      {show.attributes?.map((attribute, i) => (
        <details key={i}>
          <summary>{attribute.name}</summary>
          <Facts rows={attribute.fields.map(({ name, value }) => [name, <code>{value}</code>])} />
        </details>
      ))}
    </>
  );
}

const noRoute = 255;

/** Returns rising numbers as "1–3, 7". */
function ranges(numbers: number[]): string {
  const starts = numbers.filter((n, i) => numbers[i - 1] !== n - 1);
  const ends = numbers.filter((n, i) => numbers[i + 1] !== n + 1);
  return starts.map((start, i) => (start === ends[i] ? `${start}` : `${start}–${ends[i] ?? ""}`)).join(", ");
}

function ForwardingTable({ node }: { node: Node }) {
  const [isOpen, setOpen] = useState(false);
  const answer = useResult<Dump>(isOpen ? `Dump ${node.target()}` : null, refreshMilliseconds);
  const lidsByPort = new Map<number, number[]>();
  answer?.result?.nodes[0]?.switch?.routes.forEach((port, lid) => {
    if (port === noRoute) return;
    const lids = lidsByPort.get(port) ?? [];
    lids.push(lid);
    lidsByPort.set(port, lids);
  });
  const rows = [...lidsByPort].sort(([a], [b]) => a - b);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Forwarding table: LIDs by port</summary>
      {answer?.result ? <Facts rows={rows.map(([port, lids]) => [`Port ${port}`, ranges(lids)])} /> : <Pending answer={answer} />}
      {answer?.result && rows.length === 0 && <Note>It is empty.</Note>}
    </details>
  );
}
