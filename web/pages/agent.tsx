import type { VNode } from 'preact';
import type { Output } from '../../src/protocol/catalog.ts';
import type { AgentView, Stats } from '../../src/protocol/healing-views.ts';
import { call } from '../api.ts';
import { count, formatDuration, formatNumber, formatUsd, percent } from '../format.ts';
import { useQuery } from '../live.ts';
import { Action } from '../parts/actions.tsx';
import { type Bar, Bars } from '../parts/charts.tsx';
import { Card, Choices, Empty, Figures, Loaded, Page, Table } from '../parts/layout.tsx';
import { Repair } from '../parts/repair.tsx';
import { linkTo, type Route } from '../route.ts';
import { ChatBox } from './agent-chat.tsx';
import { TurnsTab } from './agent-turns.tsx';
import { VersionsTab } from './agent-versions.tsx';
import { Serving } from './agents.tsx';

const TABS = { repairs: 'Repairs and cases', versions: 'Versions', turns: 'Turns' };

function Rates({ stats }: { stats: Stats }): VNode {
  const { chats, audited, deployments, escalations, rollbacks, budget_breaches } = stats;
  return (
    <Figures
      figures={[
        [
          'Pass rate',
          percent(stats.pass_rate),
          `${formatNumber(audited)} of ${count(chats, 'turn')} audited${stats.no_verdict > 0 ? `, ${formatNumber(stats.no_verdict)} with no verdict` : ''}`,
        ],
        ['Hallucination rate', percent(stats.hallucination_rate), 'turns with an unsupported claim'],
        [
          'Optimization rate',
          percent(stats.optimization_rate),
          `${deployments} deployed, ${escalations} escalated${rollbacks > 0 ? `, ${rollbacks} rolled back` : ''}`,
        ],
        ['Budget breaches', formatNumber(budget_breaches), 'messages over their limit'],
      ]}
    />
  );
}

function Load({ total, by_day }: Output<'healing.stats'>): VNode {
  const bars = by_day.map(({ day, chats, audited, pass_rate }): Bar => {
    const passed = Math.round(audited * (pass_rate ?? 0));
    return {
      day,
      title: `${count(chats, 'turn')}, ${passed} of ${audited} audits passed`,
      parts: [
        ['good', passed],
        ['bad', audited - passed],
        ['quiet', Math.max(0, chats - audited)],
      ],
    };
  });
  const work = [
    { service: 'chats', latency_ms: total.user_latency_ms, usd: total.user_usd },
    ...total.backend,
  ];
  return (
    <>
      {total.chats > 0 && (
        <div class="padded">
          <Bars
            label="Passed, failed and unaudited turns"
            bars={bars}
            scale={(turns) => count(turns, 'turn')}
          />
        </div>
      )}
      <Table
        rows={work}
        keyOf={({ service }) => service}
        columns={[
          ['Work', (row) => (row === work[0] ? <strong>User chats</strong> : `Backend: ${row.service}`)],
          [
            'Mean latency',
            ({ latency_ms }) => (latency_ms === null ? '–' : formatDuration(latency_ms)),
            'number',
          ],
          ['Cost', ({ usd }) => formatUsd(usd), 'number'],
        ]}
      />
    </>
  );
}

function Controls({ agent: { agent_id, version, canary, pinned, versions } }: { agent: AgentView }): VNode {
  const newest = canary?.version ?? version;
  const base = versions[newest - 1]?.base;
  return (
    <>
      {canary && (
        <Action work={() => call('healing.promote', { agent_id })}>{`Promote v${canary.version}`}</Action>
      )}
      <Action work={() => call(pinned ? 'healing.unpin' : 'healing.pin', { agent_id })}>
        {pinned ? 'Unpin' : `Pin v${version}`}
      </Action>
      {base !== undefined && (
        <Action
          tone="danger"
          question={`Every chat gets v${base} in place of v${newest}. The agent is pinned, and is not repaired until you unpin it.`}
          work={() => call('healing.rollback', { agent_id, version: base })}
        >
          {`Roll back to v${base}`}
        </Action>
      )}
    </>
  );
}

function RepairsTab({ agent: { agent_id, repairs, unaudited } }: { agent: AgentView }): VNode {
  const cases = useQuery('healing.cases', { agent_id }).data?.cases ?? [];
  const all = [...cases, ...repairs.filter(({ id }) => cases.every((open) => open.id !== id))];
  return (
    <Card title="Hand-offs" aside={unaudited > 0 && `${count(unaudited, 'turn')} to audit`}>
      {all.length === 0 ? (
        <Empty title="No repairs so far">
          When a rule is broken, the auditor hands it to the refiner, and the evaluator tries the patch.
        </Empty>
      ) : (
        <ul>
          {all.map((repair) => (
            <Repair key={repair.id} repair={repair} />
          ))}
        </ul>
      )}
    </Card>
  );
}

export function AgentPage({ id, query }: Pick<Route, 'query'> & { id: string }): VNode {
  const [shown, stats] = [
    useQuery('healing.show', { agent_id: id }),
    useQuery('healing.stats', { agent_id: id }),
  ];
  const { tab = 'repairs' } = query;
  const choices = Object.entries(TABS).map(([each, text]) => ({
    text,
    href: linkTo(['agents', id], { tab: each }),
    isCurrent: each === tab,
  }));
  return (
    <Page
      title={shown.data?.name ?? id}
      above={
        <>
          <a href={linkTo(['agents'])}>Agents</a> / <span class="id">{id}</span>
        </>
      }
      beside={shown.data && <Serving agent={shown.data} />}
      actions={shown.data && <Controls agent={shown.data} />}
    >
      <Loaded query={shown}>
        {(agent) => (
          <>
            <Loaded query={stats}>{({ total }) => <Rates stats={total} />}</Loaded>
            <div class="columns">
              <div class="stack">
                <Choices label="Parts of the agent" choices={choices} />
                {tab === 'versions' ? (
                  <VersionsTab agent={agent} selected={Number(query.version) || undefined} />
                ) : tab === 'turns' ? (
                  <TurnsTab agent_id={id} query={query} />
                ) : (
                  <RepairsTab agent={agent} />
                )}
              </div>
              <div class="stack">
                <ChatBox agent_id={id} />
                <Card title="Load, latency and cost" aside="The last 30 days">
                  {stats.data && <Load {...stats.data} />}
                </Card>
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
