import type { VNode } from 'preact';
import type { Output } from '../../src/protocol/catalog.ts';
import { useQuery } from '../live.ts';
import { SearchBox } from '../parts/actions.tsx';
import { Card, Empty, Loaded, Page } from '../parts/layout.tsx';
import { Badge, Text, Time } from '../parts/text.tsx';

const [SHOWN, LONGEST_FACT] = [30, 2000];

type Fact = Omit<Output<'brain.recall'>['results'][number], 'score'>;

function Facts({ facts }: { facts: readonly Fact[] }): VNode {
  if (facts.length === 0) {
    return (
      <Empty title="No facts" command={'autonomic brain store "test command" "Tests run with npm test"'}>
        Agents store what they learn over MCP. You can too:
      </Empty>
    );
  }
  return (
    <ul>
      {facts.map(({ id, topic, text, scope, scope_key, source, valid_from }) => (
        <li key={`${scope_key} ${id}`} class="item">
          {topic && (
            <strong>
              <Text>{topic}</Text>
            </strong>
          )}
          <Text>{text.length > LONGEST_FACT ? `${text.slice(0, LONGEST_FACT)}…` : text}</Text>
          <div class="row muted">
            <Badge state={scope} />
            <Text>{[scope_key, `from ${source}`].filter(Boolean).join(' · ')}</Text>
            <Time at={valid_from} />
          </div>
        </li>
      ))}
    </ul>
  );
}

function Found({ query }: { query: string }): VNode {
  const found = useQuery('brain.recall', { query, all: true, limit: SHOWN }, false);
  const degraded = found.data?.degraded;
  return (
    <Card title="Best matches" aside={degraded && <span title={degraded}>By keywords only</span>}>
      <Loaded query={found}>
        {({ results }) =>
          results.length === 0 ? <Empty title="No fact matches" /> : <Facts facts={results} />
        }
      </Loaded>
    </Card>
  );
}

function Latest(): VNode {
  const latest = useQuery('brain.list', { all: true, limit: SHOWN });
  return (
    <Card title="Latest facts" aside="Of every project">
      <Loaded query={latest}>
        {({ facts }) => <Facts facts={facts.map((each) => ({ ...each, text: each.fact }))} />}
      </Loaded>
    </Card>
  );
}

export function MemoryPage({ search }: { search: string }): VNode {
  return (
    <Page title="Memory" actions={<SearchBox label="Search memory" value={search} />}>
      {search ? <Found query={search} /> : <Latest />}
    </Page>
  );
}
