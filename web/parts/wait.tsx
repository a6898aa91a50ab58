import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { WaitView } from '../../src/protocol/runs.ts';
import { call } from '../api.ts';
import { linkTo } from '../route.ts';
import { Action } from './actions.tsx';
import { Badge, Block, Text } from './text.tsx';

/** Each answer names its request, so it never decides a later one than the person saw. */
function Answers({ run, wait: { kind, node = '', request } }: { run: string; wait: WaitView }): VNode | null {
  const [comment, setComment] = useState('');
  const about = { run, node, request };
  if (kind === 'approval') {
    const decision = { ...about, comment: comment || undefined };
    return (
      <div class="row">
        <Action tone="primary" work={() => call('spine.approve', decision)}>
          Approve
        </Action>
        <Action tone="danger" work={() => call('spine.reject', decision)}>
          Reject
        </Action>
        <input
          aria-label="Comment"
          placeholder="Comment, if you like"
          value={comment}
          onInput={(event) => setComment(event.currentTarget.value)}
        />
      </div>
    );
  }
  if (kind === 'unknown') {
    return (
      <div class="row">
        <Action work={() => call('spine.resolve', { ...about, succeeded: true })}>It succeeded</Action>
        <Action work={() => call('spine.resolve', { ...about, failed: true })}>It failed</Action>
        <Action
          question="If the step did its work before, it will now do it twice."
          work={() => call('spine.resolve', { ...about, retry: true })}
        >
          Run it again
        </Action>
      </div>
    );
  }
  if (kind !== 'budget' && kind !== 'blocked') return null;
  return (
    <div class="row">
      <Action work={() => call('spine.resume', { run })}>Try again</Action>
    </div>
  );
}

export function Wait({ run, workflow, wait }: { run: string; workflow?: string; wait: WaitView }): VNode {
  const { kind, node, message, deadline } = wait;
  return (
    <li class="item">
      <div class="row">
        <Badge state={kind} />
        {workflow && (
          <a href={linkTo(['runs', run])}>
            <Text>{workflow}</Text>
          </a>
        )}
        <code>{node}</code>
        {deadline && <span class="muted">until {new Date(deadline).toLocaleString()}</span>}
      </div>
      <Block value={message} whole />
      <Answers run={run} wait={wait} />
    </li>
  );
}
