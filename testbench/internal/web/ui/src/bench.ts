// Talks to the bench. Addresses are relative, so they carry the page's secret.
import { useEffect, useState } from "preact/hooks";
import { Fabric } from "./fabric";
import type { Answer, FabricEvent, MapNode, Update } from "./results";

/** Returns the answer as JSON text, and how long the bench worked on it. A failure to ask becomes a failed answer. */
async function post(path: string, line: string, signal: AbortSignal): Promise<{ text: string; milliseconds: number }> {
  const failure = (error: string) => ({ text: JSON.stringify({ ok: false, error }), milliseconds: 0 });
  try {
    const response = await fetch(path, { method: "POST", body: line, signal });
    const text = await response.text();
    return response.ok ? { text, milliseconds: Number(response.headers.get("Server-Timing")?.split("dur=")[1]) } : failure(text);
  } catch {
    return failure("The bench does not answer.");
  }
}

/** Runs a console command, and returns what it prints. */
export async function run(line: string, signal: AbortSignal): Promise<Answer<never>> {
  return JSON.parse((await post("command?text", line, signal)).text) as Answer<never>;
}

/** A repeated command rests this many times as long as it took, to leave the machine to the manager. */
const restFactor = 30;

/**
 * Returns the result of a command: undefined while it runs, or if line is null.
 * With a period in milliseconds it is run again and again. A new round runs it afresh.
 */
export function useResult<T>(line: string | null, period = 0, round = 0): Answer<T> | undefined {
  const [latest, setLatest] = useState<{ line: string; round: number; answer: Answer<T> }>();
  useEffect(() => {
    if (line === null) return;
    const stop = new AbortController();
    let timer = 0;
    let known = "";
    const ask = async () => {
      const { text, milliseconds } = await post("command", line, stop.signal);
      if (stop.signal.aborted) return;
      if (text !== known) setLatest({ line, round, answer: JSON.parse(text) as Answer<T> });
      known = text;
      if (period > 0) timer = setTimeout(() => void ask(), Math.max(period, restFactor * milliseconds));
    };
    void ask();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [line, period, round]);
  return latest?.line === line && latest.round === round ? latest.answer : undefined;
}

export interface Live {
  fabric?: Fabric;
  connection: "connecting" | "live" | "lost";
  /** The newest come first. */
  events: FabricEvent[];
}

const keptEvents = 2000;
const retryMilliseconds = 2000;

function withEvents(older: FabricEvent[], update: Update): FabricEvent[] {
  const events = (update.events ?? []).toReversed();
  if (update.lost) {
    const time = events[0]?.time ?? new Date().toISOString();
    events.unshift({ time, kind: "lost", port: 0, text: `${update.lost} events came too fast to show` });
  }
  if (events.length === 0) return older;
  // A sweep's changes of state must not push the rarer events out.
  const room = { state: keptEvents, other: keptEvents };
  return [...events, ...older].filter((event) => room[event.kind === "state" ? "state" : "other"]-- > 0);
}

function noteOfPause(): FabricEvent {
  return { time: new Date().toISOString(), kind: "lost", port: 0, text: "Events are missing here: another tab of this page was in front" };
}

/**
 * Follows the fabric, and connects again whenever the stream is lost. A browser opens only six
 * connections to a server, so a hidden tab gives its stream up when another is shown.
 */
export function useLive(): Live {
  const [live, setLive] = useState<Live>({ connection: "connecting", events: [] });
  useEffect(() => {
    let stream: EventSource | undefined;
    let timer = 0;
    const connect = () => {
      const nodes = new Map<string, MapNode>();
      let fabric: Fabric | undefined;
      stream = new EventSource("stream");
      stream.onmessage = (message: MessageEvent<string>) => {
        const update = JSON.parse(message.data) as Update;
        for (const name of update.removed ?? []) nodes.delete(name);
        for (const node of update.nodes) nodes.set(node.name, node);
        if (!fabric || update.nodes.length > 0 || update.removed) fabric = new Fabric(nodes.values(), update.omni_path);
        const now = fabric;
        setLive((before) => ({ fabric: now, connection: "live", events: withEvents(before.events, update) }));
      };
      stream.onerror = () => {
        stream?.close();
        setLive((before) => ({ ...before, connection: "lost" }));
        timer = setTimeout(connect, retryMilliseconds);
      };
    };
    const disconnect = () => {
      stream?.close();
      stream = undefined;
      clearTimeout(timer);
    };
    const otherTabs = new BroadcastChannel("shown");
    otherTabs.onmessage = () => {
      if (!document.hidden || !stream) return;
      disconnect();
      setLive((before) => ({ ...before, events: [noteOfPause(), ...before.events.slice(0, keptEvents)] }));
    };
    const onShown = () => {
      if (document.hidden) return;
      otherTabs.postMessage(null);
      if (!stream) connect();
    };
    document.addEventListener("visibilitychange", onShown);
    onShown();
    return () => {
      document.removeEventListener("visibilitychange", onShown);
      otherTabs.close();
      disconnect();
    };
  }, []);
  return live;
}
