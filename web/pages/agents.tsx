import type { VNode } from 'preact';
import type { AgentView } from '../../src/protocol/healing-views.ts';
import { formatNumber, formatUsd, percent } from '../format.ts';
import { useQuery } from '../live.ts';
import { Empty, Loaded, Page, Table } from '../parts/layout.tsx';
import { Badge, Text } from '../parts/text.tsx';
import { linkTo } from '../route.ts';

export function Serving({
  agent: { version, pinned, canary },
}: {
  agent: Pick<AgentView, 'version' | 'pinned' | 'canary'>;
}): VNode {
  return (
    <span class="row">
      <Badge state="active">{`v${version}`}</Badge>
      {pinned && <Badge state="pinned" />}
      {canary && <Badge state="canary">{`v${canary.version} for ${percent(canary.share)}`}</Badge>}
    </span>
  );
}

export function AgentsPage(): VNode {
  const query = useQuery('healing.agents', {});
  return (
    <Page title="Agents" actions={<span class="muted">The last 30 days</span>}>
      <div class="card">
        <Loaded query={query}>
          {({ agents }) =>
            agents.length === 0 ? (
              <Empty title="No chat agents yet" command="autonomic healing add examples/carsalesman101.json">
                An agent is a JSON file with a prompt and rules. Its replies are audited, and a broken rule is
                repaired.
              </Empty>
            ) : (
              <Table
                rows={agents}
                keyOf={({ agent_id }) => agent_id}
                columns={[
                  [
                    'Agent',
                    ({ agent_id, name }) => (
                      <span class="row">
                        <a href={linkTo(['agents', agent_id])}>{agent_id}</a>
                        {name && <Text muted>{name}</Text>}
                      </span>
                    ),
                  ],
                  ['Serves', (agent) => <Serving agent={agent} />],
                  ['Turns', ({ stats }) => formatNumber(stats.chats), 'number'],
                  ['Pass rate', ({ stats }) => percent(stats.pass_rate), 'number'],
                  ['Hallucination rate', ({ stats }) => percent(stats.hallucination_rate), 'number'],
                  ['Cost of chats', ({ stats }) => formatUsd(stats.user_usd), 'number'],
                  [
                    'Open cases',
                    ({ open_cases }) => (open_cases > 0 ? <Badge state="case">{`${open_cases}`}</Badge> : 0),
                    'number',
                  ],
                ]}
              />
            )
          }
        </Loaded>
      </div>
    </Page>
  );
}
