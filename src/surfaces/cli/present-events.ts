import { count } from '../../protocol/count.ts';
import { nameOf } from '../../protocol/events.ts';
import { clip, columns, indent, inert, type Presenters, paint, paragraphs } from './text.ts';

export const eventPresenters: Presenters = {
  'nerves.publish': ({ id, duplicate }) =>
    duplicate
      ? `The event ${inert(id)} was published before, so this one was dropped.`
      : `Published as ${inert(id)}. See what it starts: ${paint('cyan', 'autonomic runs')}`,
  'nerves.tail': ({ events }) =>
    events
      .map((event) => {
        const room = Math.max(200, columns() - event.at.length - event.schema.length);
        return `${paint('dim', event.at)} ${paint('cyan', nameOf(event))} ${clip(JSON.stringify(event.payload), room)}`;
      })
      .join('\n'),
  'nerves.dead_letters': ({ letters, total }) =>
    total === 0
      ? 'No dead letters.'
      : paragraphs(
          ...letters.map(
            ({ number, at, event, consumer, reason, message }) =>
              `${paint('bold', `${number}`)} ${paint('dim', at)} ${paint('cyan', inert(event))} for ${consumer}\n${indent(`${inert(reason)}\n${paint('dim', clip(message, 200))}`)}`,
          ),
          total > letters.length && `There are ${total} in all. See more with --limit.`,
          `Send one again: ${paint('cyan', 'autonomic nerves resend NUMBER')}\nOr delete it:   ${paint('cyan', 'autonomic nerves discard NUMBER')}`,
        ),
  'nerves.discard': ({ discarded }) => `Deleted ${count(discarded.length, 'dead letter')}.`,
  'nerves.resend': ({ resent }) => `Sent ${count(resent.length, 'message')} again.`,
};
