import { canonical } from './json.ts';

/** The longest round of calls that is recognised when it comes again. */
const LONGEST_ROUND = 4;

export type Exchange = { tool: string; input: unknown; result: unknown };

/** Says what an agent is stuck on, if its latest tool calls are one round, `times` over, with the same results. */
export function findLoop(exchanges: readonly Exchange[], times: number): string | undefined {
  const recent = exchanges.slice(-LONGEST_ROUND * times);
  const texts = recent.map(canonical);
  for (let round = 1; round * times <= texts.length; round++) {
    if (!texts.slice(-round * times).every((text, place, tail) => text === tail[place % round])) continue;
    const tools = [...new Set(recent.slice(-round).map(({ tool }) => tool))].join(' and ');
    return `The model made the same ${round === 1 ? 'call' : 'calls'} to ${tools} ${times} times in a row, with the same result`;
  }
  return undefined;
}
