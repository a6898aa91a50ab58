import * as z from 'zod';
import { jsonObject } from './any-json.ts';
import { eventId, eventName, eventPage } from './events.ts';
import { following, operation } from './operation.ts';
import { pruneOperation } from './upkeep.ts';

const deadLetter = z.object({
  number: z.int(),
  at: z.string(),
  event: z.string().describe('The name that it was published under'),
  consumer: z.string().describe('The organ that could not take it'),
  reason: z.string(),
  message: z.string().describe('The start of the message, as it was published'),
});
export type DeadLetter = z.output<typeof deadLetter>;

const choice = z.strictObject({
  number: z.int().positive().optional().describe('Its number in the list'),
  all: z.boolean().default(false).describe('All of them'),
});

export const nervesOperations = {
  'nerves.publish': operation({
    description:
      'Publish an event. It wakes the runs that wait for it, and starts the workflows that it triggers',
    effect: 'external',
    operatorOnly: true,
    repeatable: true,
    positional: ['event', 'payload'],
    input: () =>
      z.strictObject({
        event: eventName.describe('The name of the event'),
        payload: jsonObject.default({}).describe('Its payload: a JSON object, or NAME=TEXT for one field'),
        id: eventId.optional().describe('An event with an id that was seen before is dropped'),
      }),
    output: () => z.object({ id: z.string(), duplicate: z.boolean() }),
  }),
  'nerves.tail': operation({
    description: 'Show the latest events',
    effect: 'read',
    operatorOnly: true,
    follows: 'events',
    positional: ['event'],
    input: () =>
      z.strictObject({
        event: z
          .string()
          .max(200)
          .regex(
            /^(([\w-]+|\*)\.)*([\w-]+|\*|>)$/,
            'must be a name, in which * is any word and a last > any words',
          )
          .default('>')
          .describe('Only events of this name. * stands for a word, and a last > for the rest'),
        limit: z.int().min(0).max(1000).default(20).describe('How many of the latest to show'),
        ...following,
      }),
    output: () => eventPage.omit({ more: true }),
  }),
  'nerves.dead_letters': operation({
    description: 'List the messages on the bus that were invalid or kept failing',
    effect: 'read',
    operatorOnly: true,
    input: () =>
      z.strictObject({ limit: z.int().positive().max(1000).default(100).describe('The most to list') }),
    output: () => z.object({ letters: z.array(deadLetter).describe('Oldest first'), total: z.int() }),
  }),
  'nerves.resend': operation({
    description: 'Send a dead letter again',
    effect: 'external',
    operatorOnly: true,
    positional: ['number'],
    input: choice,
    output: () => z.object({ resent: z.array(z.int()) }),
  }),
  'nerves.discard': operation({
    description: 'Delete a dead letter',
    effect: 'write',
    operatorOnly: true,
    positional: ['number'],
    input: choice,
    output: () => z.object({ discarded: z.array(z.int()) }),
  }),
  'nerves.prune': pruneOperation('old events that every organ has taken from the outbox'),
};
