import { type Json, parseJson } from '../../../protocol/json.ts';
import { jsonIn, type ModelReply } from '../../../protocol/models.ts';

/**
 * The JSON of a whole reply, after any thinking aloud. A prompt node asks its model to correct itself, but nobody here
 * is asked twice. JSON amid prose or beside other JSON is not taken, since it may be a user's that the model quotes.
 */
export function answerIn({ finish, text }: ModelReply): Json | undefined {
  if (finish !== 'complete') return undefined;
  const said = text.replace(/^\s*<think>.*?(?:<\/think>|$)/s, '');
  const fenced = said.split('```').filter((part, index) => index % 2 === 1 && part.includes('{'));
  return jsonIn(said) ?? (fenced.length === 1 ? parseJson(fenced.join().replace(/^json/i, '')) : undefined);
}
