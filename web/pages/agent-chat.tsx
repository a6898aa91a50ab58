import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Failure, failureOf } from '../../src/protocol/errors.ts';
import { call } from '../api.ts';
import { refresh, useQuery } from '../live.ts';
import { Card, Problem } from '../parts/layout.tsx';
import { Text } from '../parts/text.tsx';
import { Exchange } from './agent-turns.tsx';

const newChat = (): string => `console-${Date.now().toString(36)}`;

/** By agent, so that a look at another page ends no chat. */
const chats = new Map<string, string>();

export function ChatBox({ agent_id }: { agent_id: string }): VNode {
  const [chat_id, setChat] = useState(chats.get(agent_id) ?? newChat);
  chats.set(agent_id, chat_id);
  const [draft, setDraft] = useState('');
  const [sending, setSending] = useState<string>();
  const [error, setError] = useState<Failure>();
  const turns = useQuery('healing.turns', { agent_id, chat_id, limit: 100 }).data?.turns ?? [];
  const log = useRef<HTMLDivElement>(null);
  const length = 2 * turns.length + Number(sending !== undefined);
  useEffect(() => void (length > 0 && log.current?.scrollTo(0, log.current.scrollHeight)), [length]);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (sending !== undefined || !draft.trim()) return;
    setSending(draft);
    setDraft('');
    const failure = await call('healing.chat', { agent_id, chat_id, user_message: draft }).then(
      () => undefined,
      failureOf,
    );
    if (failure) setDraft(draft);
    setError(failure);
    setSending(undefined);
    refresh();
  }

  return (
    <Card
      title="Chat"
      aside={
        turns.length > 0 && (
          <button type="button" onClick={() => setChat(newChat)}>
            New chat
          </button>
        )
      }
    >
      <div class="chat" role="log" ref={log}>
        {turns.toReversed().map((turn) => (
          <Exchange key={turn.id} turn={turn} />
        ))}
        {sending !== undefined && (
          <div class="exchange">
            <p class="bubble user">
              <Text>{sending}</Text>
            </p>
            <p class="bubble muted">…</p>
          </div>
        )}
        {length === 0 && (
          <p class="muted">This is a real chat: it is paid for, audited, and can start a repair.</p>
        )}
      </div>
      {error && <Problem error={error} />}
      <form class="row padded" onSubmit={submit}>
        <input
          aria-label="Message"
          placeholder="Write as a user would"
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
        />
        <button type="submit" class="primary">
          Send
        </button>
      </form>
    </Card>
  );
}
