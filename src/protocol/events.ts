import * as z from 'zod';
import { json } from './any-json.ts';
import type { Json } from './json.ts';

export const eventName = z
  .string()
  .max(200)
  .regex(/^[\w-]+(\.[\w-]+)*$/, 'must be words joined by dots, such as build.finished');

export const eventId = z.string().min(1).max(200);

/** What every event travels in. */
export const envelope = z.object({
  id: eventId,
  schema: z
    .string()
    .regex(/^[\w-]+(\.[\w-]+)*\/\d+$/, 'must be a name and a version, such as build.finished/1')
    .describe("The event's name and the version of its payload"),
  source: z.string().describe('The organ that emitted it'),
  at: z.iso.datetime({ offset: true }),
  trace: z
    .string()
    .describe("Shared by all that one request set off. For a run and its children, the run's id"),
  cause: z.string().nullable().describe('The id of the event or journal entry that caused this one'),
  payload: json,
});
export type Envelope = z.output<typeof envelope>;

/** A page is this large at most, but for one event. */
export const PAGE_BYTES = 1 << 20;

export const eventPage = z.object({
  events: z.array(envelope),
  cursor: z.string().describe('Give it as `after` to get the events that follow'),
  more: z.boolean().describe('Whether more may follow at once'),
});
export type EventPage = z.output<typeof eventPage>;

export function schemaOf(name: string): string {
  return `${name}/1`;
}

/** An event that no other caused, and so begins a trace. */
export function firstEvent(name: string, id: string, source: string, atMs: number, payload: Json): Envelope {
  return {
    id,
    schema: schemaOf(name),
    source,
    at: new Date(atMs).toISOString(),
    trace: id,
    cause: null,
    payload,
  };
}

export function nameOf(event: Envelope): string {
  return event.schema.slice(0, event.schema.lastIndexOf('/'));
}
