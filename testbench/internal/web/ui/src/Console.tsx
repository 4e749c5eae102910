import { useEffect, useRef, useState } from "preact/hooks";
import { run } from "./bench";
import { Note, Toned } from "./parts";
import type { Answer } from "./results";

export interface Entry {
  line: string;
  stop: AbortController;
  /** It is missing while the command runs. */
  answer?: Answer<never>;
}

const keptEntries = 50;

/** Returns the commands that were given, and a function that gives one. Buttons use it too, so their commands show. */
export function useConsole(): [Entry[], (line: string) => void] {
  const [entries, setEntries] = useState<Entry[]>([]);
  const act = (line: string) => {
    const entry = { line, stop: new AbortController() };
    setEntries((before) => [...before.slice(1 - keptEntries), entry]);
    void run(line, entry.stop.signal).then((reply) => {
      const answer = entry.stop.signal.aborted ? { ok: false, error: "Stopped." } : reply;
      setEntries((before) => before.map((e) => (e === entry ? { ...entry, answer } : e)));
    });
  };
  return [entries, act];
}

/** A key that was typed does not stay on the screen. */
function withoutKey(line: string): string {
  return line.replace(/^(\s*mkey\s*(?:"[^"]*"|[^\s["]+)\s*(?:\[[^\]]*\])?\s*)\S+/i, "$1(hidden)");
}

export function Console({ entries, act }: { entries: Entry[]; act: (line: string) => void }) {
  const [text, setText] = useState("");
  const [back, setBack] = useState(0);
  const log = useRef<HTMLDivElement>(null);
  useEffect(() => log.current?.scrollTo(0, log.current.scrollHeight), [entries]);

  const recall = (steps: number) => {
    setBack(steps);
    setText(steps > 0 ? (entries.at(-steps)?.line ?? "") : "");
  };
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLInputElement }) => {
    const line = event.currentTarget.value.trim();
    if (event.key === "ArrowUp") recall(Math.min(back + 1, entries.length));
    else if (event.key === "ArrowDown") recall(Math.max(back - 1, 0));
    else if (event.key === "Enter" && line !== "") {
      act(line);
      event.currentTarget.value = "";
      recall(0);
    } else return;
    event.preventDefault();
  };

  return (
    <section class="console" aria-label="Console">
      <div class="scroll" ref={log} role="log" tabIndex={0}>
        {entries.length === 0 && <Note>Console commands run here, except those that use files. <code>Help</code> lists them.</Note>}
        {entries.map(({ line, answer, stop }, i) => (
          <div key={i}>
            <b>› {withoutKey(line)}</b> {!answer && <button onClick={() => stop.abort()}>Stop</button>}
            {answer?.output && <pre>{answer.output}</pre>}
            {answer?.error && <div><Toned tone="bad">{answer.error}</Toned></div>}
          </div>
        ))}
      </div>
      <input
        id="command"
        aria-label="Console command"
        placeholder="Command"
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
    </section>
  );
}
