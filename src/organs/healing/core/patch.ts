import { AGENT_LIMITS, type Agent } from '../../../protocol/chat-agents.ts';
import { isObject, type Json, valueAt } from '../../../protocol/json.ts';
import type { ModelReply } from '../../../protocol/models.ts';
import { type Conversation, placeholdersIn } from './prompt.ts';
import { answerIn } from './replies.ts';

/** All that a repair can say. It has no way to name anything outside the mutable block. */
export type Patch = { add: string[]; remove: string[] };

export const PATCH_LIMITS = { sentences: 3, characters: 500 };
/** So many words in a row are a copy, and no coincidence. */
const COPIED_WORDS = 8;
/** A link, a domain, an email address or a phone number. */
const ADDRESS =
  /https?:\/\/[^\s"'<>)]*[\w/]|\b(?:[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|[\w-]+\.(?:com|net|org|io|co|ai|app|info|biz|xyz)\b|\d{3}(?:[ -]\d{3,4}){1,2}\b)/g;

function applyPatch({ behavior }: Agent['mutable'], { add, remove }: Patch): Agent['mutable'] {
  return { behavior: [...behavior.filter((sentence) => !remove.includes(sentence)), ...add] };
}

export function patched(agent: Agent, patch: Patch): Agent {
  return { ...agent, mutable: applyPatch(agent.mutable, patch) };
}

export function describePatch({ add, remove }: Patch): string {
  return [...remove.map((each) => `- ${each}`), ...add.map((each) => `+ ${each}`)].join('\n');
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const spaced = (text: string): string => ` ${wordsOf(text).join(' ')} `;

/** Words from the conversation that the agent's file does not have: a memorised answer, or a user's injection. */
function borrowedIn(
  sentence: string,
  agent: Agent,
  { history, user_message }: Conversation,
): string | undefined {
  const own = JSON.stringify(agent);
  const address = sentence.match(ADDRESS)?.find((each) => !own.includes(each));
  if (address) return `The patch holds the address ${address}, which the agent's file does not have`;
  const said = spaced([...history.map((turn) => turn.user_message), user_message].join('\n'));
  const known = spaced(own.replaceAll('\\n', ' '));
  const words = wordsOf(sentence);
  const runs = words
    .slice(COPIED_WORDS - 1)
    .map((_, from) => ` ${words.slice(from, from + COPIED_WORDS).join(' ')} `);
  const isCopy = runs.some((run) => said.includes(run) && !known.includes(run));
  return isCopy ? "The patch copies the user's words, and so fits only that conversation" : undefined;
}

function faultOf(patch: Patch, agent: Agent, seen: Conversation): string | undefined {
  const { add, remove } = patch;
  if (add.length + remove.length === 0) return 'The patch changes nothing';
  if (
    Math.max(add.length, remove.length) > PATCH_LIMITS.sentences ||
    add.some(({ length }) => length > PATCH_LIMITS.characters)
  )
    return `The patch is not small: it may add and remove ${PATCH_LIMITS.sentences} sentences of ${PATCH_LIMITS.characters} characters`;
  const { behavior } = applyPatch(agent.mutable, patch);
  if (behavior.length > AGENT_LIMITS.sentences)
    return `The prompt would have over ${AGENT_LIMITS.sentences} sentences`;

  const fixed = [...agent.immutable.safety, agent.immutable.knowledge];
  const [before, after] = [
    placeholdersIn([...fixed, ...agent.mutable.behavior]),
    placeholdersIn([...fixed, ...behavior]),
  ];
  const lost = [...before].find((name) => !after.has(name));
  if (lost) return `The patch loses the variable ${lost}`;
  const invented = [...after].find((name) => !before.has(name));
  if (invented) return `The patch uses the variable ${invented}, which nothing fills in`;
  return add.map((sentence) => borrowedIn(sentence, agent, seen)).find(Boolean);
}

function sentencesIn(given: Json | undefined): string[] | undefined {
  const value = given ?? [];
  if (!Array.isArray(value) || !value.every((each) => typeof each === 'string')) return undefined;
  return [...new Set(value.map((each) => each.replace(/[\s\p{Cc}]+/gu, ' ').trim()).filter(Boolean))];
}

/** A patch with a `fault` is never tried. */
export function readPatch(
  reply: ModelReply,
  agent: Agent,
  seen: Conversation,
): { patch?: Patch; fault?: string } {
  if (reply.finish !== 'complete')
    return {
      fault: `The refiner's reply was ${reply.finish === 'cut_off' ? 'cut off' : 'withheld'}, so it was discarded`,
    };
  const said = answerIn(reply);
  const [add, remove] = isObject(said) ? [sentencesIn(said.add), sentencesIn(said.remove)] : [];
  if (!add || !remove) return { fault: "The refiner's reply was not a patch" };
  const example = valueAt(said, ['example']);
  if (typeof example === 'string' && example.trim() && add.length < PATCH_LIMITS.sentences)
    add.push(...(sentencesIn([`Example of a reply: ${example}`]) ?? []));
  const among = (sentences: readonly string[], one: string): boolean =>
    sentences.some((each) => spaced(each) === spaced(one));
  const { behavior } = agent.mutable;
  const patch = {
    add: add.filter((sentence) => !among(behavior, sentence)),
    remove: behavior.filter((sentence) => among(remove, sentence) && !among(add, sentence)),
  };
  return { patch, fault: faultOf(patch, agent, seen) };
}
