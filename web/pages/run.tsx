import { Fragment, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isObject, type Json } from '../../src/protocol/json.ts';
import type { Usage } from '../../src/protocol/models.ts';
import type { NodeView, RunView } from '../../src/protocol/runs.ts';
import { call } from '../api.ts';
import { formatDuration, formatNumber, formatUsd, msBetween } from '../format.ts';
import { useQuery } from '../live.ts';
import { Action } from '../parts/actions.tsx';
import { Comparisons } from '../parts/comparisons.tsx';
import { Graph, type NodePlan } from '../parts/graph.tsx';
import { Card, Figures, Loaded, Page, Problem } from '../parts/layout.tsx';
import { Badge, Block, Text, Time } from '../parts/text.tsx';
import { Wait } from '../parts/wait.tsx';
import { linkTo } from '../route.ts';

const [CAUSES_AT_ONCE, MOST_WAITS, MOST_CHILDREN] = [100, 20, 100];

const costOf = (usage?: Usage): string =>
  usage ? (usage.usd === null ? 'no price' : formatUsd(usage.usd)) : '–';
const tokensOf = (usage?: Usage): string =>
  usage
    ? `${formatNumber(usage.input_tokens)} tokens in, ${formatNumber(usage.output_tokens)} out`
    : 'no model was called';

/** A text of several lines, such as a command's output, gets a block of its own, where JSON would escape it. */
function Value({ title, value }: { title: string; value: Json | undefined }): VNode | null {
  if (value === null || value === undefined) return null;
  const fields = isObject(value) ? Object.entries(value) : [];
  const isLong = ([, field]: [string, Json]): boolean => typeof field === 'string' && field.includes('\n');
  return (
    <div>
      <h3>{title}</h3>
      <Block
        value={fields.some(isLong) ? Object.fromEntries(fields.filter((field) => !isLong(field))) : value}
      />
      {fields.filter(isLong).map(([key, text]) => (
        <Fragment key={key}>
          <h3>
            <Text>{`${title}: ${key}`}</Text>
          </h3>
          <Block value={text} />
        </Fragment>
      ))}
    </div>
  );
}

function NodeCard({ plan, node }: { plan: NodePlan; node: NodeView }): VNode {
  const took = msBetween(node);
  const facts = [
    took !== undefined && formatDuration(took),
    node.usage && `${costOf(node.usage)} for ${tokensOf(node.usage)}`,
  ];
  return (
    <Card title={plan.id} aside={<Badge state={node.status} />}>
      <div class="padded stack">
        <Text muted>{[plan.kind, ...facts].filter(Boolean).join(' · ')}</Text>
        {[plan.description, node.reason, node.activity].map((text) => text && <Text key={text}>{text}</Text>)}
        {node.error && <Problem error={node.error} />}
        {node.children && (
          <div class="row">
            Child runs:
            {node.children.slice(-MOST_CHILDREN).map((child) => (
              <a key={child} class="id" href={linkTo(['runs', child])}>
                {child}
              </a>
            ))}
          </div>
        )}
        <Value title="Input" value={plan.input} />
        <Value title="Output" value={node.output} />
      </div>
    </Card>
  );
}

function Why({ run, node, isLive }: { run: string; node?: string; isLive: boolean }): VNode {
  const why = useQuery('spine.why', { run, node }, isLive);
  const [shown, setShown] = useState(CAUSES_AT_ONCE);
  return (
    <Card title={node ? `Why: what led to ${node}` : 'Why'}>
      <Loaded query={why}>
        {({ causes }) => (
          <ol class="causes">
            {causes.slice(0, shown).map(({ id, at, node, kind, summary }, index) => (
              <li key={`${id} ${index}`}>
                <span class="muted number">
                  +{formatDuration(Date.parse(at) - Date.parse(causes[0]?.at ?? at))}
                </span>
                <span class="id">{node}</span>
                <span>
                  <Badge state="">{kind}</Badge>
                </span>
                <Text>{summary.length > 1000 ? `${summary.slice(0, 1000)}…` : summary}</Text>
              </li>
            ))}
            {causes.length > shown && (
              <li>
                <button type="button" onClick={() => setShown(shown * 5)}>
                  Show more
                </button>
              </li>
            )}
          </ol>
        )}
      </Loaded>
    </Card>
  );
}

function Run({ run, selected }: { run: RunView; selected?: string }): VNode {
  const { id, waits, error, notice, usage, outputs } = run;
  const isLive = !run.ended_at;
  const inspection = useQuery('spine.inspect', { run: id }, isLive);
  const nodes = Object.values(run.nodes);
  const [plan, node] = [
    inspection.data?.nodes.find((each) => each.id === selected),
    run.nodes[selected ?? ''],
  ];
  return (
    <>
      <Figures
        figures={[
          [
            'Nodes done',
            `${formatNumber(nodes.filter(({ status }) => status === 'succeeded' || status === 'skipped').length)} of ${formatNumber(nodes.length)}`,
          ],
          [
            isLive ? 'Under way for' : 'Took',
            formatDuration(msBetween(run) ?? Math.max(0, Date.now() - Date.parse(run.started_at))),
          ],
          ['Cost', costOf(usage), tokensOf(usage)],
        ]}
      />
      {error && <Problem error={error} />}
      {notice && <Text muted>{notice}</Text>}
      {waits.length > 0 && (
        <Card
          title="Waiting"
          aside={waits.length > MOST_WAITS && `The first ${MOST_WAITS} of ${formatNumber(waits.length)}`}
        >
          <ul>
            {waits.slice(0, MOST_WAITS).map((wait) => (
              <Wait key={wait.request} run={id} wait={wait} />
            ))}
          </ul>
        </Card>
      )}
      <Comparisons run={id} />
      <Loaded query={inspection}>
        {({ nodes, inputs }) => (
          <div class="columns">
            <Card title="Graph" aside="Pick a node for its input, output and cost">
              <Graph plan={nodes} run={run} selected={selected} />
            </Card>
            {plan && node ? (
              <NodeCard key={plan.id} plan={plan} node={node} />
            ) : (
              <Card title="This run">
                <div class="padded stack">
                  {run.name.startsWith('healing-') && typeof inputs.agent_id === 'string' && (
                    <a href={linkTo(['agents', inputs.agent_id])}>Go to the agent {inputs.agent_id}</a>
                  )}
                  <Value title="Inputs" value={inputs} />
                  <Value title="Outputs" value={outputs} />
                </div>
              </Card>
            )}
          </div>
        )}
      </Loaded>
      <Why run={id} node={plan?.id} isLive={isLive} />
    </>
  );
}

export function RunPage({ id, selected }: { id: string; selected?: string }): VNode {
  const query = useQuery('spine.show', { run: id });
  const run = query.data;
  return (
    <Page
      title={run?.name ?? 'Run'}
      above={
        <>
          <a href={linkTo(['runs'])}>Runs</a> /{' '}
          {run?.parent && (
            <>
              <a class="id" href={linkTo(['runs', run.parent])}>
                {run.parent}
              </a>{' '}
              /{' '}
            </>
          )}
          <span class="id">{id}</span>
        </>
      }
      beside={
        run && (
          <>
            <Badge state={run.interrupted ? 'interrupted' : run.status} />
            <span class="muted">
              <Time at={run.started_at} />
            </span>
          </>
        )
      }
      actions={
        run &&
        !run.ended_at && (
          <>
            {run.interrupted && <Action work={() => call('spine.resume', { run: id })}>Resume</Action>}
            <Action
              tone="danger"
              question="Its steps are stopped, and its finally nodes run."
              work={() => call('spine.cancel', { run: id })}
            >
              Cancel run
            </Action>
          </>
        )
      }
    >
      <Loaded query={query}>{(data) => <Run run={data} selected={selected} />}</Loaded>
    </Page>
  );
}
