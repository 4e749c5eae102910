import { useEffect, useState } from "preact/hooks";
import { useLive, useResult, type Live } from "./bench";
import { Console, useConsole } from "./Console";
import { Events } from "./Events";
import type { Fabric } from "./fabric";
import { MapView } from "./MapView";
import { NodePanel } from "./NodePanel";
import { Overview, Summary } from "./Overview";
import { Note, Tabs } from "./parts";
import type { Verify } from "./results";
import { RoutesPanel } from "./RoutesPanel";
import { Search } from "./Search";
import { VerifyPanel } from "./VerifyPanel";
import { go, nodeView, useView, type Overlay } from "./view";

const tabs = [
  { id: "overview", label: "Overview" },
  { id: "node", label: "Node" },
  { id: "routes", label: "Routes" },
  { id: "verify", label: "Verify" },
];

/** The routes of a fabric up to this size are checked all the time. */
const nodesToKeepChecking = 1000;
const checkMilliseconds = 1000;

const shortcuts: Record<string, string> = { "/": "#search", ":": "#command", m: "canvas" };

function onShortcut(event: KeyboardEvent) {
  const target = event.target;
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (event.key === "Escape") target.blur();
    return;
  }
  const selector = shortcuts[event.key];
  if (!selector || event.ctrlKey || event.metaKey || event.altKey) return;
  document.querySelector<HTMLElement>(selector)?.focus();
  event.preventDefault();
}

export function App() {
  const live = useLive();
  useEffect(() => {
    addEventListener("keydown", onShortcut);
    return () => removeEventListener("keydown", onShortcut);
  }, []);
  if (live.fabric) return <Page live={live} fabric={live.fabric} />;
  return (
    <p class="splash" role="status">
      {live.connection === "lost" ? "The bench does not answer. Trying again…" : "Reading the fabric…"}
    </p>
  );
}

function Page({ live, fabric }: { live: Live; fabric: Fabric }) {
  const view = useView();
  const [overlay, showOverlay] = useState<Overlay>({});
  const [entries, act] = useConsole();
  const isLost = live.connection === "lost";
  const keepsChecking = !isLost && fabric.isManaged && fabric.nodes.length <= nodesToKeepChecking;
  const routes = useResult<Verify>(keepsChecking ? "Verify lids unicast" : null, checkMilliseconds)?.result;
  const tab = view.tab ?? "overview";
  const node = fabric.byName.get(view.node ?? "");
  const port = view.port === undefined ? undefined : Number(view.port);
  const panel = { fabric, view, showOverlay };

  return (
    <div class={isLost ? "page lost" : "page"}>
      <header class="top">
        <h1>smad</h1>
        {isLost ? (
          <span class="summary bad" role="alert">✕ Disconnected. This is the last that was seen. If the bench was restarted, open its new address.</span>
        ) : (
          <Summary fabric={fabric} routes={routes} hasFindings={tab === "verify" && Boolean(overlay.marks?.length)} />
        )}
        <Search id="search" label="Search by description, GUID or LID" fabric={fabric} choose={(found) => go(nodeView(found.name))} />
      </header>
      {fabric.nodes.length > 0 ? (
        <MapView fabric={fabric} selected={node} port={port} overlay={overlay} />
      ) : (
        <p class="map splash">The fabric has no nodes. The Add command makes one.</p>
      )}
      <aside>
        <Tabs choices={tabs} current={tab} viewKey="tab" />
        <div class="scroll panel">
          {tab === "overview" && <Overview fabric={fabric} routes={routes} />}
          {tab === "node" && node && <NodePanel fabric={fabric} node={node} port={port} act={act} />}
          {tab === "node" && !node && <Note>{view.node ? "The fabric has no such node now." : "Click a node or a link on the map, or search for one."}</Note>}
          {tab === "routes" && <RoutesPanel {...panel} />}
          {tab === "verify" && <VerifyPanel {...panel} />}
        </div>
      </aside>
      <footer>
        <Events fabric={fabric} events={live.events} />
        <Console entries={entries} act={act} />
      </footer>
    </div>
  );
}
