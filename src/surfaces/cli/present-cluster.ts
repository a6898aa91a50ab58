import { count } from '../../protocol/count.ts';
import { indent, inert, type Presenters, paint, paragraphs, table } from './text.ts';

export const clusterPresenters: Presenters = {
  'body.hosts': ({ hosts }) =>
    table([
      ['HOST', 'MACHINE', "SPINE'S PID"].map((heading) => paint('dim', heading)),
      ...hosts.map(({ name, machine, pid }) => [inert(name), inert(machine), String(pid)]),
    ]),
  'body.migrate': ({ moved }) =>
    paragraphs(
      ...moved.map(({ store, rows, runs, altered = [], kept }) =>
        [
          `${paint('green', '✓')} The ${store} is in PostgreSQL: ${count(rows, 'row')} copied and compared${runs === undefined ? '' : `, ${count(runs - altered.length, 'run')} verified`}.`,
          ...altered.map((run) =>
            indent(
              `${paint('yellow', '!')} Run ${inert(run)} was damaged before the move. See: autonomic verify ${inert(run)}`,
            ),
          ),
          indent(`The old file is no longer read: ${inert(kept)}`),
        ].join('\n'),
      ),
      moved.length === 0 && 'PostgreSQL answers, and this home has nothing left to move.',
    ),
};
