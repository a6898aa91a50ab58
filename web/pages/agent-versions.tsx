import type { VNode } from 'preact';
import type { AgentView } from '../../src/protocol/healing-views.ts';
import { formatNumber, percent } from '../format.ts';
import { useQuery } from '../live.ts';
import { Card, Loaded, Table } from '../parts/layout.tsx';
import { Badge, Changes, Text, Time } from '../parts/text.tsx';
import { linkTo } from '../route.ts';

const PROMPT_PARTS = ['safety', 'behavior'];

export function VersionsTab({ agent, selected }: { agent: AgentView; selected?: number }): VNode {
  const { agent_id, versions } = agent;
  const to = selected ?? agent.canary?.version ?? agent.version;
  const diff = useQuery('healing.diff', { agent_id, to }, false);
  const from = diff.data?.from ?? to;
  return (
    <>
      <Card title={from === to ? `The prompt of v${to}` : `Prompt diff: v${from} → v${to}`}>
        <Loaded query={diff}>
          {({ lines }) => {
            const shown = lines.filter(
              ({ part, change }) => PROMPT_PARTS.includes(part) || change !== 'same',
            );
            return (
              <div class="padded stack">
                {[...new Set(shown.map(({ part }) => part))].map((part) => (
                  <div key={part}>
                    <h3>
                      {part.replace('_', ' ')}
                      {part === 'safety' && ' (no repair can change it)'}
                    </h3>
                    <Changes lines={shown.filter((line) => line.part === part)} />
                  </div>
                ))}
                {shown.length === 0 && <span class="muted">It is empty.</span>}
              </div>
            );
          }}
        </Loaded>
      </Card>
      <Card title="History">
        <Table
          rows={versions.toReversed()}
          keyOf={({ version }) => version}
          columns={[
            [
              'Version',
              ({ version }) => (
                <a
                  href={linkTo(['agents', agent_id], { tab: 'versions', version: `${version}` })}
                  aria-current={version === to}
                >
                  v{version}
                </a>
              ),
            ],
            [
              'State',
              ({ state, watched }) => (
                <span class="row">
                  <Badge state={state} />
                  {watched && <Badge state="watched" />}
                </span>
              ),
            ],
            [
              'Why',
              ({ reason, by, run }) =>
                run ? (
                  <a href={linkTo(['runs', run])}>
                    <Text>{reason}</Text>
                  </a>
                ) : (
                  <Text>{`${reason} (${by})`}</Text>
                ),
            ],
            ['Made', ({ at }) => <Time at={at} />],
            [
              'Passed',
              ({ passed, audited }) =>
                audited > 0 ? `${percent(passed / audited)} of ${formatNumber(audited)}` : '–',
              'number',
            ],
          ]}
        />
      </Card>
    </>
  );
}
