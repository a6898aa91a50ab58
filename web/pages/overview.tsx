import type { VNode } from 'preact';
import type { MeshStatus } from '../../src/protocol/body.ts';
import type { Output } from '../../src/protocol/catalog.ts';
import type { UsageReport } from '../../src/protocol/heart.ts';
import { formatAmount } from '../../src/protocol/units.ts';
import { call } from '../api.ts';
import { count, formatNumber, formatUsd } from '../format.ts';
import { type Query, useQuery } from '../live.ts';
import { Action } from '../parts/actions.tsx';
import { Bars, Meter } from '../parts/charts.tsx';
import { Card, Empty, Figures, Loaded, Page, Problem, Table } from '../parts/layout.tsx';
import { Repair } from '../parts/repair.tsx';
import { Badge, Text, toneOf } from '../parts/text.tsx';
import { Wait } from '../parts/wait.tsx';
import { linkTo } from '../route.ts';
import { RunTable } from './runs.tsx';

const [DAYS, SHOWN] = [14, 10];

const daysAgo = (days: number): string => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);

/** Under `serve` the organs have no processes of their own, and are as well as the one that answers. */
function organsOf({ organs, serve }: MeshStatus): MeshStatus['organs'] {
  return serve ? organs.map((organ) => ({ ...organ, state: 'healthy' })) : organs;
}

function NeedsYou({
  runs,
  cases,
  status,
}: {
  runs: Query<Output<'spine.overview'>>;
  cases: Query<Output<'healing.cases'>>;
  status: Query<MeshStatus>;
}): VNode {
  const agents = useQuery('healing.agents', {}).data?.agents ?? [];
  const crashed = status.data?.organs.filter(({ state }) => state === 'crash_loop') ?? [];
  const items = [
    ...crashed.map(({ name, last_error }) => (
      <li key={name} class="item">
        <div class="row">
          <Badge state="crash_loop" />
          <strong>{name}</strong>
          <code>autonomic logs {name}</code>
        </div>
        {last_error && <Problem error={last_error} />}
      </li>
    )),
    ...(runs.data?.waits ?? []).map((wait) => (
      <Wait key={wait.request} run={wait.run} workflow={wait.workflow} wait={wait} />
    )),
    ...(cases.data?.cases ?? []).map((repair) => <Repair key={repair.id} repair={repair} namesAgent />),
    ...agents.flatMap(({ agent_id, unjudged }) =>
      unjudged ? (
        <li key={agent_id} class="item">
          <a href={linkTo(['agents', agent_id])}>{agent_id}</a>
          <Problem error={{ code: 'unjudged', message: `Its audits get no verdict on ${unjudged}` }} />
        </li>
      ) : (
        []
      ),
    ),
  ];
  const isComplete = runs.data && cases.data && !runs.data.more;
  return (
    <Card
      title="Needs a person"
      aside={runs.data?.more && <a href={linkTo(['runs'], { status: 'waiting' })}>All waiting runs</a>}
    >
      {[runs.error, cases.error].map(
        (error) => error && error.code !== 'offline' && <Problem key={error.message} error={error} />,
      )}
      {items.length > 0 && <ul>{items}</ul>}
      {items.length === 0 &&
        (isComplete ? (
          <Empty title="Nothing needs you">
            Approvals, steps in doubt, spent budgets and cases show up here.
          </Empty>
        ) : (
          <p class="loading">{runs.error || cases.error ? 'Not known just now' : 'Looking…'}</p>
        ))}
    </Card>
  );
}

function Spend({ usage: { budgets, by_day } }: { usage: UsageReport }): VNode {
  const bars = Array.from({ length: DAYS }, (_, index) => {
    const day = daysAgo(DAYS - 1 - index);
    const { usd = 0, calls = 0 } = by_day.find(({ name }) => name === day) ?? {};
    return {
      day,
      title: `${formatUsd(usd)}, ${count(calls, 'call')}`,
      parts: [['busy', usd]] as [string, number][],
    };
  });
  return (
    <div class="padded stack">
      {budgets.map(({ scope, name, period, unit, spent, limit }) => {
        const [title, amounts] = [
          `${name ?? 'Everything'}, ${period}`,
          `${formatAmount(spent, unit)} of ${formatAmount(limit, unit)}`,
        ];
        return (
          <div key={`${scope} ${title} ${unit}`}>
            <div class="row apart">
              <Text>{title}</Text>
              <span class="muted">{amounts}</span>
            </div>
            <Meter label={amounts} share={limit > 0 ? spent / limit : 1} />
          </div>
        );
      })}
      {budgets.length === 0 && (
        <p class="muted">
          No budget is set. Put <code>daily_usd = 5</code> under <code>[heart]</code> in config.toml.
        </p>
      )}
      {by_day.length > 0 && <Bars label="Spend by day" bars={bars} scale={formatUsd} />}
    </div>
  );
}

function Organs({ status }: { status: MeshStatus }): VNode {
  return (
    <ul class="organs">
      {organsOf(status).map(({ name, state, restarts }) => (
        <li key={name} class={toneOf(state)}>
          <strong>{name}</strong>
          <span class="muted">
            {state.replace('_', ' ')}
            {restarts > 0 && `, ${count(restarts, 'restart')}`}
          </span>
        </li>
      ))}
    </ul>
  );
}

function Breakers({ breakers }: Output<'heart.breakers'>): VNode {
  if (breakers.length === 0)
    return <Empty title="All closed">One opens when a model, organ or server keeps failing.</Empty>;
  return (
    <ul>
      {breakers.map(({ name, state, failures, cause }) => (
        <li key={name} class="item">
          <div class="row apart">
            <div class="row">
              <Badge state={state === 'open' ? 'tripped' : state}>{state.replace('_', ' ')}</Badge>
              <Text>{name}</Text>
            </div>
            <Action work={() => call('heart.reset', { breaker: name })}>Reset</Action>
          </div>
          <Text muted>{`${count(failures, 'failure')} in a row: ${cause}`}</Text>
        </li>
      ))}
    </ul>
  );
}

function Modes({ agents }: Output<'heart.agents'>): VNode {
  if (agents.length === 0)
    return <Empty title="No agent has called a model">Each one's mode follows its money.</Empty>;
  return (
    <Table
      rows={agents}
      keyOf={({ agent }) => agent}
      columns={[
        ['Agent', ({ agent }) => <Text>{agent}</Text>],
        [
          'Mode',
          ({ mode, gates, rationale }) => (
            <span class="row" title={rationale.join(' ')}>
              {[mode, ...gates].map((each) => (
                <Badge key={each} state={each} />
              ))}
            </span>
          ),
        ],
        ['Balance', ({ balance_usd }) => (balance_usd === null ? '–' : formatUsd(balance_usd)), 'number'],
      ]}
    />
  );
}

export function OverviewPage(): VNode {
  const [runs, cases] = [
    useQuery('spine.overview', { limit: SHOWN }),
    useQuery('healing.cases', { limit: SHOWN }),
  ];
  const [status, usage] = [useQuery('body.status', {}), useQuery('heart.usage', { lookback_days: DAYS })];
  const [breakers, modes] = [useQuery('heart.breakers', {}), useQuery('heart.agents', { limit: SHOWN })];
  const latest = useQuery('spine.runs', { limit: 6 });

  const organs = status.data && organsOf(status.data);
  const counts = runs.data?.counts;
  const today = usage.data?.by_day.find(({ name }) => name === daysAgo(0));
  const daily = usage.data?.budgets.find(
    ({ scope, period, unit }) => scope === 'all' && period === 'daily' && unit === 'usd',
  );
  const unpriced = today?.unpriced ? `, ${today.unpriced} with no price` : '';
  return (
    <Page title="Overview">
      <Figures
        figures={[
          [
            'Organs healthy',
            organs ? `${organs.filter(({ state }) => state === 'healthy').length} of ${organs.length}` : '–',
            status.data && (status.data.serve ? 'in one process' : 'in a mesh'),
          ],
          [
            'Spent today',
            usage.data ? formatUsd(today?.usd ?? 0) : '–',
            usage.data &&
              (daily ? `of ${formatUsd(daily.limit)}` : count(today?.calls ?? 0, 'model call')) + unpriced,
          ],
          [
            'Runs under way',
            counts ? formatNumber(counts.running + counts.waiting) : '–',
            counts && `${formatNumber(counts.waiting)} waiting`,
          ],
          [
            'Runs ended',
            counts ? formatNumber(counts.succeeded + counts.failed + counts.cancelled) : '–',
            counts && `${formatNumber(counts.failed)} failed`,
          ],
        ]}
      />
      <div class="columns">
        <div class="stack">
          <NeedsYou runs={runs} cases={cases} status={status} />
          <Card title="Latest runs" aside={<a href={linkTo(['runs'])}>All runs</a>}>
            <Loaded query={latest}>{({ runs }) => <RunTable runs={runs} />}</Loaded>
          </Card>
        </div>
        <div class="stack">
          <Card title="Spend against budget">
            <Loaded query={usage}>{(data) => <Spend usage={data} />}</Loaded>
          </Card>
          <Card title="Organs" aside={status.data?.stale_config && 'config.toml has changed: restart'}>
            <Loaded query={status}>{(data) => <Organs status={data} />}</Loaded>
          </Card>
          <Card
            title="Modes"
            aside={
              modes.data &&
              modes.data.total > SHOWN &&
              `${SHOWN} of ${modes.data.total}: autonomic heart agents`
            }
          >
            <Loaded query={modes}>{(data) => <Modes {...data} />}</Loaded>
          </Card>
          <Card title="Breakers">
            <Loaded query={breakers}>{(data) => <Breakers {...data} />}</Loaded>
          </Card>
        </div>
      </div>
    </Page>
  );
}
