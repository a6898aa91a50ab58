import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plain } from '../../src/protocol/inert.ts';
import type { Json } from '../../src/protocol/json.ts';
import { ago, formatNumber } from '../format.ts';

const SHOWN_CHARACTERS = 20_000;

/** What a user, a model or a command wrote. Marks that would hide or reorder it are spelt out. */
export function Text({ children, muted }: { children: string; muted?: boolean }): VNode {
  return <bdi class={muted ? 'text muted' : 'text'}>{plain(children)}</bdi>;
}

/** A long one is cut until asked for, unless it must be read `whole`, as what a person approves must. */
export function Block({ value, whole }: { value: Json; whole?: boolean }): VNode {
  const [isWhole, setWhole] = useState(whole);
  const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
  const isCut = !isWhole && text.length > SHOWN_CHARACTERS;
  return (
    <>
      <pre class={whole ? 'whole' : undefined}>{plain(isCut ? text.slice(0, SHOWN_CHARACTERS) : text)}</pre>
      {isCut && (
        <button type="button" onClick={() => setWhole(true)}>
          Show all {formatNumber(text.length)} characters
        </button>
      )}
    </>
  );
}

export function Time({ at }: { at: string | number }): VNode {
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {ago(at)}
    </time>
  );
}

const TONES = {
  good: 'succeeded healthy active deployed passed pass sovereign same accepted',
  busy: 'running starting canary queued open due watched',
  warn: 'waiting approval unknown budget blocked conserving hustle half_open ask restarting stopping pinned changed new',
  bad: 'failed fail deny escalated case rolled_back hibernate crash_loop unhealthy unresponsive tripped over_budget',
};

export function toneOf(state: string): string {
  return Object.entries(TONES).find(([, states]) => states.split(' ').includes(state))?.[0] ?? 'quiet';
}

export function Badge({ state, children }: { state: string; children?: string }): VNode {
  return <span class={`badge ${toneOf(state)}`}>{children ?? state.replaceAll('_', ' ')}</span>;
}

export function Changes({
  lines,
}: {
  lines: readonly { change: 'same' | 'added' | 'removed'; text: string }[];
}): VNode {
  return (
    <ul class="changes">
      {lines.map(({ change, text }) => (
        <li key={change + text} class={change}>
          <span class="sign">{{ same: ' ', added: '+', removed: '−' }[change]}</span>
          <Text>{text}</Text>
        </li>
      ))}
    </ul>
  );
}
