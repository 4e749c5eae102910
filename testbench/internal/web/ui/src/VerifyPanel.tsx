import { useState } from "preact/hooks";
import { useResult } from "./bench";
import { counted, type Fabric } from "./fabric";
import { LongList, Note, Pending, PortLink, Toned } from "./parts";
import type { Finding, Port, Route, Verdict, Verify } from "./results";
import { HopLine, type PanelProps } from "./RoutesPanel";
import { addressOf, go, useOverlay } from "./view";

/** The SA is asked about each pair of hosts, which takes too long for more than these. */
const hostsToAskFor = 128;
const maxSL = 15;
const firstMulticastLID = 0xc000;

const slSources: Record<string, string> = { sa: "from the SA", stated: "as stated", assumed: "assumed, since no SA answers" };

function checksOf(report: Verify): [string, Verdict | undefined, string][] {
  const { lids, unicast, credit_loops: loops, multicast, partitions } = report;
  return [
    ["Credit loops", loops, `SL ${loops?.sls.join(", ") ?? ""} ${slSources[loops?.sl_source ?? ""] ?? ""}`],
    ["Unicast", unicast, `${unicast?.failed ?? 0} of ${counted(unicast?.routes ?? 0, "route")} fail, ${unicast?.longer_than_shortest ?? 0} take a detour`],
    ["LIDs", lids, `${counted(lids?.lids ?? 0, "LID")} on ${counted(lids?.end_ports ?? 0, "end port")}`],
    ["Multicast", multicast, counted(multicast?.groups.length ?? 0, "group")],
    ["Partitions", partitions, counted(partitions?.partitions.length ?? 0, "partition")],
  ];
}

/** Returns the command that follows a finding's route, if it has one. */
function routeOf(fabric: Fabric, finding: Finding | undefined): string | null {
  const from = finding?.from;
  const node = from && fabric.byName.get(from.node);
  if (!node || !finding.lid || finding.lid >= firstMulticastLID || finding.kind.startsWith("lid-")) return null;
  return `Route ${node.target(from.port)} ${finding.lid}`;
}

function PortList({ title, fabric, ports }: { title: string; fabric: Fabric; ports: Port[] | undefined }) {
  if (!ports) return null;
  return (
    <>
      <h3>{title}</h3>
      <LongList items={ports} show={(port) => <PortLink fabric={fabric} port={port} />} />
    </>
  );
}

export function VerifyPanel({ fabric, view, showOverlay }: PanelProps) {
  const [round, setRound] = useState(0);
  const sls = Array.from({ length: maxSL + 1 }, (_, sl) => String(sl));
  // The address may come from someone else, so only a known value gets into the command.
  const sl = [...sls, "sa"].find((known) => known === view.sl) ?? (fabric.hosts.length > hostsToAskFor ? "0" : "sa");
  const answer = useResult<Verify>(sl === "sa" ? "Verify" : `Verify sl=${sl}`, 0, round);
  const report = answer?.result;
  const checks = report ? checksOf(report) : [];
  const findings = checks.flatMap(([, verdict]) => verdict?.findings ?? []);
  const chosen = findings[Number(view.finding ?? 0)];
  const cycle = report?.credit_loops?.cycle;
  const route = useResult<Route>(routeOf(fabric, chosen), 0, round)?.result;
  useOverlay(showOverlay, () => {
    const marks = [...(chosen ? [chosen] : []), ...findings].map(({ at, kind }) => ({ at, text: kind }));
    return { hops: chosen?.kind === "credit-loop" ? cycle : route?.hops, isFault: true, marks };
  }, [report, chosen, route]);

  const showFinding = (finding: Finding) => (
    <>
      <a href={addressOf({ finding: String(findings.indexOf(finding)) })} aria-current={finding === chosen}>{finding.kind}</a>{" "}
      <span class="faint">at</span> <PortLink fabric={fabric} port={finding.at} />
      {(finding.routes ?? 0) > 1 && <span class="faint">, {counted(finding.routes ?? 0, "route")}</span>}
      <br />
      {finding.text}
      {finding.kind === "credit-loop" && <LongList items={cycle ?? []} show={(c) => <><HopLine fabric={fabric} hop={c} /> VL {c.vl}</>} />}
    </>
  );

  return (
    <>
      <div class="actions">
        <button onClick={() => setRound(round + 1)}>Verify again</button>
        <select aria-label="The paths' SL" value={sl} onChange={(event) => go({ sl: event.currentTarget.value })}>
          <option value="sa">Ask the SA for each path's SL</option>
          {sls.map((value) => <option key={value} value={value}>Every path has SL {value}</option>)}
        </select>
      </div>
      {!report && <Pending answer={answer} />}
      {checks.map(([name, verdict, detail]) => (
        <section key={name} class="check">
          <h3><Toned tone={verdict?.ok ? "good" : "bad"}>{name}: {verdict?.ok ? "ok" : "failed"}</Toned></h3>
          <Note>{detail}</Note>
          <LongList items={verdict?.findings ?? []} show={showFinding} />
          {verdict?.omitted && <Note>{verdict.omitted} more are left out.</Note>}
        </section>
      ))}
      <PortList title="Cut off, and not judged" fabric={fabric} ports={report?.cut_off} />
      <PortList title="What is behind these is not judged" fabric={fabric} ports={report?.open_ends} />
    </>
  );
}
