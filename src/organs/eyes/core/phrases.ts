import { inQuotes } from '../../../protocol/pages.ts';
import type { Element } from './elements.ts';

// How one element differs from what it was, in words.

const MOST_STYLES = 3;
const [LEAD, VALUE_LENGTH] = [15, 50];

const ENDED: Record<string, string> = {
  disabled: 'became enabled',
  checked: 'became unchecked',
  expanded: 'collapsed',
  invisible: 'became visible',
  focused: 'lost the focus',
};

export function inWords(parts: readonly string[]): string {
  return parts.length > 1 ? `${parts.slice(0, -1).join(', ')} and ${parts.at(-1)}` : parts.join('');
}

/** Two texts from shortly before where they part, since a quote has room only for some words. */
function contrasted(old: string, fresh: string): string {
  let same = 0;
  while (same < old.length && old[same] === fresh[same]) same++;
  const from = same > 2 * LEAD ? Math.max(old.lastIndexOf(' ', same - LEAD) + 1, same - 2 * LEAD) : 0;
  const quoted = (text: string): string =>
    text ? inQuotes(`${from > 0 ? '…' : ''}${text.slice(from).toWellFormed()}`, VALUE_LENGTH) : 'nothing';
  return `from ${quoted(old)} to ${quoted(fresh)}`;
}

/** `isTold`: the name of an element around it has this text, and so tells of the change already. */
export function meaningChanges(old: Element, fresh: Element, isTold: boolean): string[] {
  const isRenamed = old.name !== fresh.name;
  const isRetold = isTold || (isRenamed && old.name.includes(old.text) && fresh.name.includes(fresh.text));
  const [oldValue = '', freshValue = ''] = [old.value, fresh.value];
  return [
    ...fresh.states.filter((state) => !old.states.includes(state)).map((state) => `became ${state}`),
    ...old.states
      .filter((state) => !fresh.states.includes(state))
      .map((state) => ENDED[state] ?? `is no longer ${state}`),
    old.role !== fresh.role && `changed role to ${fresh.role}`,
    isRenamed && `changed ${old.text || fresh.text ? 'text' : 'name'} ${contrasted(old.name, fresh.name)}`,
    old.text !== fresh.text && !isRetold && `changed text ${contrasted(old.text, fresh.text)}`,
    oldValue !== freshValue && `changed value ${contrasted(oldValue, freshValue)}`,
  ].filter((phrase) => phrase !== false);
}

export function styleChanges({ style: old }: Element, { style: fresh }: Element): string[] {
  // Without text on both sides, only one of them has the styles of text.
  const isComparable = (name: string): boolean =>
    'color' in old === 'color' in fresh || !/^(color|font|text|letter|line)/.test(name);
  const names = Object.keys({ ...old, ...fresh }).filter(
    (name) => old[name] !== fresh[name] && isComparable(name),
  );
  const phrases = names.slice(0, MOST_STYLES).map((name) => {
    const [was, is] = [old, fresh].map((style) => style[name] ?? (name === 'opacity' ? '1' : 'none'));
    const isShort = `${was}${is}`.length <= VALUE_LENGTH;
    return isShort ? `changed ${name} from ${was} to ${is}` : `changed its ${name}`;
  });
  return names.length > MOST_STYLES ? [...phrases, 'more of its style'] : phrases;
}

export function movement(right: number, down: number): string {
  const ways = [
    right !== 0 && `${Math.abs(right)} px ${right > 0 ? 'right' : 'left'}`,
    down !== 0 && `${Math.abs(down)} px ${down > 0 ? 'down' : 'up'}`,
  ];
  return `moved ${ways.filter(Boolean).join(', ')}`;
}

export function growth(wider: number, taller: number): string {
  const ways = [
    wider !== 0 && `${Math.abs(wider)} px ${wider > 0 ? 'wider' : 'narrower'}`,
    taller !== 0 && `${Math.abs(taller)} px ${taller > 0 ? 'taller' : 'shorter'}`,
  ];
  return `became ${ways.filter(Boolean).join(', ')}`;
}
