import type { VNode } from 'preact';
import { useQuery } from '../live.ts';
import { Card, Empty, Loaded, Page } from '../parts/layout.tsx';
import { Badge, Block, Text, Time } from '../parts/text.tsx';
import { linkTo } from '../route.ts';

export function GuardPage(): VNode {
  const blocked = useQuery('immune.blocked', { limit: 100 });
  return (
    <Page title="Blocked commands">
      <Card
        title="Stopped by the guard"
        aside={blocked.data?.more ? 'The latest 100' : 'From workflows, agents and editors'}
      >
        <Loaded query={blocked}>
          {({ commands }) =>
            commands.length === 0 ? (
              <Empty title="The guard has stopped nothing" command="agent-brain install">
                It judges every command of a workflow. To have it guard your editor's agent too:
              </Empty>
            ) : (
              <ul>
                {commands.map(({ at, command, cwd, verdict, by, run, findings }) => (
                  <li key={at + command} class="item">
                    <div class="row">
                      <Badge state={verdict}>{verdict === 'deny' ? 'denied' : 'needed approval'}</Badge>
                      {run ? (
                        <a href={linkTo(['runs', run])}>
                          <Text>{by}</Text>
                        </a>
                      ) : (
                        <strong>
                          <Text>{by}</Text>
                        </strong>
                      )}
                      <span class="muted">
                        <Time at={at} />
                      </span>
                      {cwd && <Text muted>{`in ${cwd}`}</Text>}
                    </div>
                    <Block value={command} />
                    {findings.map(({ rule, message }) => (
                      <p key={rule + message}>
                        <code>{rule}</code> <Text>{message}</Text>
                      </p>
                    ))}
                  </li>
                ))}
              </ul>
            )
          }
        </Loaded>
      </Card>
    </Page>
  );
}
