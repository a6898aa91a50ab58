import type { VNode } from 'preact';
import type { TurnView } from '../../src/protocol/healing-views.ts';
import { formatDuration, formatUsd } from '../format.ts';
import { useQuery } from '../live.ts';
import { Card, Choices, Empty, Loaded } from '../parts/layout.tsx';
import { Badge, Text, Time } from '../parts/text.tsx';
import { linkTo, type Route } from '../route.ts';

const SHOWN = 50;
const FILTERS = ['failures', 'hallucinations', 'breaches'] as const;
const AUDITS = {
  due: 'audit due',
  skipped: 'not sampled',
  pass: 'passed',
  fail: 'failed',
  unknown: 'no verdict',
};

export function Exchange({ turn }: { turn: TurnView }): VNode {
  const {
    user_message,
    response,
    version,
    latency_ms,
    cost,
    audit,
    budget_breach,
    findings,
    unsupported_claims,
  } = turn;
  const facts = [
    `v${version}`,
    latency_ms !== null && formatDuration(latency_ms),
    cost !== null && formatUsd(cost),
  ];
  return (
    <div class="exchange">
      <p class="bubble user">
        <Text>{user_message}</Text>
      </p>
      <p class="bubble">
        <Text>{response}</Text>
      </p>
      <div class="row muted">
        <Badge state={audit}>{AUDITS[audit]}</Badge>
        {budget_breach && <Badge state="over_budget" />}
        {facts.filter(Boolean).join(' · ')}
      </div>
      {findings.map(({ rule, reason }) => (
        <Text key={rule} muted>
          {reason === rule ? rule : `${rule} ${reason}`}
        </Text>
      ))}
      {unsupported_claims.map((claim) => (
        <Text key={claim} muted>{`Unsupported: ${claim}`}</Text>
      ))}
    </div>
  );
}

export function TurnsTab({
  agent_id,
  query: { chat, ...query },
}: Pick<Route, 'query'> & { agent_id: string }): VNode {
  const only = FILTERS.find((each) => each === query.only);
  const found = useQuery('healing.turns', { agent_id, chat_id: chat, only, limit: SHOWN });
  const choices = [undefined, ...FILTERS].map((each) => ({
    text: each ?? 'all',
    href: linkTo(['agents', agent_id], { tab: 'turns', only: each }),
    isCurrent: each === only && !chat,
  }));
  return (
    <Card
      title={chat ? 'One conversation' : 'Latest turns'}
      aside={<Choices label="Which turns" choices={choices} />}
    >
      <Loaded query={found}>
        {({ turns, more }) => (
          <ul>
            {(chat ? turns.toReversed() : turns).map((turn) => (
              <li key={turn.id} class="item">
                <div class="row muted">
                  <Time at={turn.at} />
                  <a href={linkTo(['agents', agent_id], { tab: 'turns', chat: turn.chat_id })}>
                    chat <Text>{turn.chat_id}</Text>
                  </a>
                </div>
                <Exchange turn={turn} />
              </li>
            ))}
            {turns.length === 0 && (
              <li>
                <Empty title={only ? `No ${only}` : 'No turns'}>
                  Send a message in the chat box, or to POST /chat.
                </Empty>
              </li>
            )}
            {more && (
              <li class="item muted">
                These are the latest {SHOWN}. For more: autonomic healing turns {agent_id} --limit 1000
              </li>
            )}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
