import { useState } from "preact/hooks";
import type { Fabric } from "./fabric";
import { NodeLink, Note } from "./parts";
import type { FabricEvent } from "./results";

const badMKeyTrap = 256;
const shownEvents = 150;

const sorts = { state: "States", trap: "Traps", refused: "Refusals", key: "M_Key" };
type Sort = keyof typeof sorts;

function sortOf(event: FabricEvent): Sort {
  if (event.trap === badMKeyTrap || event.kind === "lease-expired") return "key";
  if (event.kind.startsWith("trap-")) return "trap";
  return event.kind === "state" ? "state" : "refused";
}

const clock = new Intl.DateTimeFormat("en-GB", { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3 });

export function Events({ fabric, events }: { fabric: Fabric; events: FabricEvent[] }) {
  const [hidden, setHidden] = useState<Sort[]>([]);
  const [text, setText] = useState("");
  const [paused, setPaused] = useState<FabricEvent[]>();
  const fits = (event: FabricEvent) => {
    if (event.kind === "lost") return true;
    if (hidden.includes(sortOf(event))) return false;
    return text === "" || `${fabric.byName.get(event.node ?? "")?.label ?? ""} ${event.text}`.toLowerCase().includes(text.toLowerCase());
  };
  const shown = (paused ?? events).filter(fits).slice(0, shownEvents);
  const toggle = (sort: Sort) => setHidden(hidden.includes(sort) ? hidden.filter((s) => s !== sort) : [...hidden, sort]);

  return (
    <section class="events" aria-label="Events">
      <header>
        <h2>Events</h2>
        {(Object.keys(sorts) as Sort[]).map((sort) => (
          <label key={sort}><input type="checkbox" checked={!hidden.includes(sort)} onChange={() => toggle(sort)} />{sorts[sort]}</label>
        ))}
        <input aria-label="Filter events" placeholder="Filter" value={text} onInput={(event) => setText(event.currentTarget.value)} />
        <button onClick={() => setPaused(paused ? undefined : events)}>{paused ? "Resume" : "Pause"}</button>
      </header>
      <div class="scroll" tabIndex={0}>
        {shown.length === 0 && <Note>{events.length > 0 ? "No event fits the filters." : "Nothing has happened since this page was opened."}</Note>}
        <table>
          <tbody>
            {shown.map((event, i) => {
              const node = fabric.byName.get(event.node ?? "");
              return (
                <tr key={i}>
                  <td class="faint">{clock.format(new Date(event.time))}</td>
                  <td>{node ? <NodeLink node={node} /> : event.node}</td>
                  <td class={event.kind === "lost" ? "faint" : sortOf(event)}>{event.text}</td>
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
    </section>
  );
}
