import { useMemo, useState } from "preact/hooks";
import type { Fabric, Node } from "./fabric";

interface Props {
  id: string;
  label: string;
  fabric: Fabric;
  /** What the field shows while nobody types in it. */
  chosen?: Node | undefined;
  choose: (node: Node) => void;
}

const shownMatches = 12;

/** A field that finds a node by its description, GUID or LID. */
export function Search({ id, label, fabric, chosen, choose }: Props) {
  const [text, setText] = useState<string>();
  const [cursor, setCursor] = useState(0);
  const matches = useMemo(() => fabric.search(text ?? ""), [fabric, text]);
  const shown = matches.slice(0, shownMatches);
  const pick = (node: Node | undefined) => {
    if (!node) return;
    setText(undefined);
    choose(node);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "ArrowDown") setCursor(Math.min(cursor + 1, shown.length - 1));
    else if (event.key === "ArrowUp") setCursor(Math.max(cursor - 1, 0));
    else if (event.key === "Enter") pick(shown[cursor]);
    else if (event.key === "Escape") setText(undefined);
    else return;
    event.preventDefault();
  };
  const onInput = (typed: string) => {
    setText(typed);
    setCursor(0);
  };

  return (
    <div class="search">
      <input
        id={id}
        role="combobox"
        aria-label={label}
        aria-expanded={Boolean(text)}
        aria-controls={`${id}-matches`}
        aria-activedescendant={text ? `${id}-${cursor}` : undefined}
        placeholder={label}
        autocomplete="off"
        spellcheck={false}
        value={text ?? chosen?.label ?? ""}
        onInput={(event) => onInput(event.currentTarget.value)}
        onFocus={(event) => event.currentTarget.select()}
        onBlur={() => setText(undefined)}
        onKeyDown={onKeyDown}
      />
      {text && (
        <ul id={`${id}-matches`} role="listbox">
          {shown.map((node, i) => (
            <li key={node.name} id={`${id}-${i}`} role="option" aria-selected={i === cursor} onMouseDown={() => pick(node)}>
              <bdi>{node.label}</bdi>
              <span class="faint">{node.lid ? `LID ${node.lid}` : node.data.guid}</span>
            </li>
          ))}
          {matches.length > shown.length && <li class="faint">and {matches.length - shown.length} more</li>}
          {matches.length === 0 && <li class="faint">No node has that description, GUID or LID.</li>}
        </ul>
      )}
    </div>
  );
}
