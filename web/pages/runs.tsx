import type { VNode } from 'preact';
import type { RunStatus, RunSummary } from '../../src/protocol/runs.ts';
import { formatDuration, formatNumber, msBetween } from '../format.ts';
import { useQuery } from '../live.ts';
import { SearchBox } from '../parts/actions.tsx';
import { Choices, Empty, Loaded, Page, Table } from '../parts/layout.tsx';
import { Badge, Text, Time } from '../parts/text.tsx';
import { linkTo, type Route } from '../route.ts';

const PAGE = 50;
const STATUSES: RunStatus[] = ['running', 'waiting', 'failed', 'succeeded', 'cancelled'];

export function RunTable({ runs }: { runs: readonly RunSummary[] }): VNode {
  if (runs.length === 0)
    return (
      <Empty title="No runs yet" command="autonomic review">
        In any git repository, this starts one:
      </Empty>
    );
  return (
    <Table
      rows={runs}
      keyOf={({ id }) => id}
      columns={[
        [
          'Workflow',
          ({ id, name }) => (
            <a href={linkTo(['runs', id])}>
              <Text>{name}</Text>
            </a>
          ),
        ],
        ['Status', ({ status, interrupted }) => <Badge state={interrupted ? 'interrupted' : status} />],
        ['Run', ({ id }) => <span class="id">{id}</span>],
        ['Started', ({ started_at }) => <Time at={started_at} />],
        ['Took', (run) => (run.ended_at ? formatDuration(msBetween(run) ?? 0) : '–'), 'number'],
      ]}
    />
  );
}

export function RunsPage({ query: { search, before, ...query } }: Pick<Route, 'query'>): VNode {
  const status = STATUSES.find((each) => each === query.status);
  const page = useQuery('spine.runs', { status, search, before, limit: PAGE });
  const counts = useQuery('spine.overview', { limit: 0 }).data?.counts;
  const choices = [undefined, ...STATUSES].map((each) => ({
    text: each ? `${each} ${counts ? formatNumber(counts[each]) : ''}` : 'all',
    href: linkTo(['runs'], { status: each, search }),
    isCurrent: each === status,
  }));
  return (
    <Page title="Runs" actions={<SearchBox label="Workflow or run id" value={search ?? ''} />}>
      <Choices label="Status" choices={choices} />
      <div class="card">
        <Loaded query={page}>
          {({ runs }) =>
            runs.length === 0 && (status || search || before) ? (
              <Empty title="No run matches" />
            ) : (
              <RunTable runs={runs} />
            )
          }
        </Loaded>
      </div>
      <nav class="row apart" aria-label="Pages">
        <span>{before && <a href={linkTo(['runs'], { status, search })}>← Newest</a>}</span>
        {page.data?.more && (
          <a href={linkTo(['runs'], { status, search, before: page.data.runs.at(-1)?.id })}>Older →</a>
        )}
      </nav>
    </Page>
  );
}
