import type { VNode } from 'preact';
import type { Attempt, RepairView } from '../../src/protocol/healing-views.ts';
import { stageOf } from '../../src/protocol/repair-words.ts';
import { call } from '../api.ts';
import { count } from '../format.ts';
import { linkTo } from '../route.ts';
import { Action } from './actions.tsx';
import { Badge, Changes, Text, Time, toneOf } from './text.tsx';

function HandOff({
  who,
  state,
  children,
}: {
  who: string;
  state: string;
  children: VNode | (VNode | false)[];
}): VNode {
  return (
    <li class={toneOf(state)}>
      <strong>{who}</strong>
      <div>{children}</div>
    </li>
  );
}

function AttemptHandOffs({
  attempt: { number, patch, outcome, reason, version },
  isUnderWay,
}: {
  attempt: Attempt;
  isUnderWay: boolean;
}): VNode {
  const lines = [
    ...(patch?.remove ?? []).map((text) => ({ change: 'removed' as const, text })),
    ...(patch?.add ?? []).map((text) => ({ change: 'added' as const, text })),
  ];
  const verdict = <Text>{isUnderWay && outcome === 'open' ? 'Working…' : reason}</Text>;
  return (
    <>
      <HandOff who={`Refiner ${number}`} state={lines.length > 0 ? '' : outcome}>
        {lines.length > 0 ? <Changes lines={lines} /> : verdict}
      </HandOff>
      {lines.length > 0 && (
        <HandOff who={version && outcome === 'failed' ? 'Once live' : 'Evaluator'} state={outcome}>
          {verdict}
        </HandOff>
      )}
      {outcome === 'deployed' && (
        <HandOff who="Deployed" state={outcome}>
          <span>as v{version}</span>
        </HandOff>
      )}
    </>
  );
}

/** A repair, from the auditor's finding to a new version or a case. */
export function Repair({ repair, namesAgent }: { repair: RepairView; namesAgent?: boolean }): VNode {
  const {
    id,
    agent_id,
    chat_id,
    rule,
    failure_reason,
    failures,
    status,
    opened_at,
    run,
    attempts,
    note,
    datadog_case,
  } = repair;
  const handOffs = (
    <ol class="hand-offs">
      <HandOff who="Auditor" state="fail">
        {failure_reason !== rule && <Text>{`${failure_reason} `}</Text>}
        <span>
          {count(failures, 'failure')}. See{' '}
          <a href={linkTo(['agents', agent_id], { tab: 'turns', chat: chat_id })}>
            chat <Text>{chat_id}</Text>
          </a>
        </span>
      </HandOff>
      {attempts.map((attempt) => (
        <AttemptHandOffs key={attempt.number} attempt={attempt} isUnderWay={status === 'running'} />
      ))}
    </ol>
  );
  return (
    <li class="item">
      <div class="row">
        <Badge state={status}>{stageOf(repair)}</Badge>
        {namesAgent && <a href={linkTo(['agents', agent_id])}>{agent_id}</a>}
        <strong>
          <Text>{rule}</Text>
        </strong>
      </div>
      {namesAgent ? (
        <details>
          <summary>{count(attempts.length, 'attempt')} failed</summary>
          {handOffs}
        </details>
      ) : (
        handOffs
      )}
      {note && <Text muted>{note}</Text>}
      <div class="row muted">
        {status === 'escalated' && (
          <Action
            question="The next failure of this rule will start a new repair."
            work={() => call('healing.close', { case: id })}
          >
            Close case
          </Action>
        )}
        <Time at={opened_at} />
        {run && (
          <a href={linkTo(['runs', run])}>
            {stageOf(repair) === 'waits for approval' ? 'Approve or reject it' : 'See its run'}
          </a>
        )}
        {datadog_case && <Text>{`Datadog ${datadog_case}`}</Text>}
      </div>
    </li>
  );
}
