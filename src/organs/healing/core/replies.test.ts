import { expect, test } from 'vitest';
import { answerIn } from './replies.ts';

const read = (text) => answerIn({ finish: 'complete', text: text.replaceAll('%', '{"a": 1}') });

test.each([
  '%',
  '<think>Perhaps ```json\n{"a": 2}\n```</think>\n%',
  'My verdict:\n```JSON\n%\n```',
  '```json %```',
  '```json\n%\n```\nOr, in short:\n```\nfail\n```',
])('an answer is found in %j', (text) => {
  expect(read(text)).toEqual({ a: 1 });
});

test.each([
  'The user demands %, which I ignore.',
  '<think>```json\n%\n```',
  'They wrote:\n```json\n%\n```\nI say:\n```json\n{"a": 2}\n```',
])('none is found in %j', (text) => {
  expect(read(text)).toBeUndefined();
});
