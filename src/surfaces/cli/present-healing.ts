import { count, percent } from '../../protocol/count.ts';
import type { AgentView, RepairView, Stats, TurnView } from '../../protocol/healing-views.ts';
import { stageOf } from '../../protocol/repair-words.ts';
import { formatDuration, formatUsd } from '../../protocol/units.ts';
import {
  type Colour,
  clip,
  columns,
  indent,
  type Presenters,
  paint,
  paragraphs,
  plain,
  table,
  titled,
} from './text.ts';

const COLOURS: Record<string, Colour> = {
  active: 'green',
  deployed: 'green',
  pass: 'green',
  canary: 'cyan',
  rolled_back: 'red',
  'open case': 'red',
  'waits for approval': 'yellow',
  fail: 'red',
  unknown: 'yellow',
};
const label = (state: string): string => paint(COLOURS[state] ?? 'dim', state.replace('_', ' '));
const time = (at: string): string => at.slice(0, 16).replace('T', ' ');
const latency = (ms: number | null): string => (ms === null ? '–' : formatDuration(ms));

function stateOf({ version, pinned, canary }: Pick<AgentView, 'version' | 'pinned' | 'canary'>): string {
  return `v${version}${pinned ? ', pinned' : ''}${canary ? `, and v${canary.version} for ${percent(canary.share)} of chats` : ''}`;
}

function presentRepair(repair: RepairView): string {
  const { id, agent_id, chat_id, rule, failure_reason, failures, status, attempts, run, note, datadog_case } =
    repair;
  const stage = stageOf(repair);
  const lines = [
    `${count(failures, 'failure')}. See chat ${plain(chat_id)}${failure_reason === rule ? '' : `: ${plain(failure_reason)}`}`,
    ...attempts.flatMap(({ number, patch, reason, version }) => [
      `Attempt ${number}${version ? ` (v${version})` : ''}: ${plain(reason)}`,
      ...(patch?.remove ?? []).map((each) => paint('red', `  - ${plain(each)}`)),
      ...(patch?.add ?? []).map((each) => paint('green', `  + ${plain(each)}`)),
    ]),
    note && plain(note),
    datadog_case && `In Datadog: ${plain(datadog_case)}`,
    run && paint('dim', `autonomic ${stage === 'waits for approval' ? 'show' : 'why'} ${run}`),
    status === 'escalated' && paint('dim', `autonomic healing close ${id}`),
  ];
  return `${paint('bold', id)}  ${label(stage)}  ${agent_id}: ${clip(rule, 200)}\n${indent(lines.filter(Boolean).join('\n'))}`;
}

function presentAgent(agent: AgentView): string {
  const { agent_id, versions, repairs, unaudited, unjudged, pinned } = agent;
  const rows = versions
    .slice(-20)
    .map(({ version, at, state, watched, audited, passed, by, reason }) => [
      `v${version}`,
      label(state) + (watched ? ', watched' : ''),
      time(at),
      audited > 0 ? `${passed} of ${audited}` : '–',
      plain(by),
      clip(reason, Math.max(40, columns() - 70)),
    ]);
  return paragraphs(
    `${paint('bold', agent_id)} serves ${stateOf(agent)}.`,
    titled(['VERSION', 'STATE', 'MADE (UTC)', 'PASSED', 'BY', 'WHY'], rows),
    ...repairs.slice(0, 3).map(presentRepair),
    unjudged && paint('yellow', plain(`Its audits get no verdict on ${unjudged}`)),
    unaudited > 0 &&
      `Left to audit: ${count(unaudited, 'turn')}. To audit now, or hear what holds it up: autonomic healing drain`,
    pinned && `It is not repaired until: autonomic healing unpin ${agent_id}`,
  );
}

function presentStats(stats: Stats): string {
  const { deployments, escalations, rollbacks } = stats;
  return paragraphs(
    table([
      [
        'Turns',
        `${stats.chats}, of which ${stats.audited} audited${stats.no_verdict > 0 ? `, ${stats.no_verdict} with no verdict (healing turns says why)` : ''}`,
      ],
      ['Pass rate', percent(stats.pass_rate)],
      ['Hallucination rate', percent(stats.hallucination_rate)],
      [
        'Optimization rate',
        `${percent(stats.optimization_rate)} (${deployments} deployed, ${escalations} escalated, ${rollbacks} rolled back)`,
      ],
      ['Budget breaches', `${stats.budget_breaches}`],
    ]),
    titled(
      ['WORK', 'MEAN LATENCY', 'COST'],
      [
        ['chats', latency(stats.user_latency_ms), formatUsd(stats.user_usd)],
        ...stats.backend.map(({ service, latency_ms, usd }) => [
          service,
          latency(latency_ms),
          formatUsd(usd),
        ]),
      ],
    ),
  );
}

function presentTurn({
  at,
  chat_id,
  version,
  audit,
  budget_breach,
  user_message,
  response,
  findings,
  unsupported_claims,
}: TurnView): string {
  const width = Math.max(60, columns() - 14);
  const rows = [
    ['user', clip(user_message, width)],
    ['agent', clip(response, width)],
    ...findings.map(({ verdict, reason }) => [label(verdict), clip(reason, width)]),
    ...unsupported_claims.map((claim) => [paint('yellow', 'claims'), clip(claim, width)]),
  ];
  return `${time(at)}  ${plain(chat_id)}  v${version}  ${label(audit)}${budget_breach ? paint('red', '  over budget') : ''}\n${indent(table(rows))}`;
}

const MORE = 'There are more. See them with --limit.';

export const healingPresenters: Presenters = {
  'healing.add': presentAgent,
  'healing.show': presentAgent,
  'healing.rollback': presentAgent,
  'healing.pin': presentAgent,
  'healing.unpin': presentAgent,
  'healing.promote': presentAgent,
  'healing.agents': ({ agents }) =>
    titled(
      ['AGENT', 'TURNS', 'PASS RATE', 'CASES', 'SERVES'],
      agents.map((agent) => [
        agent.agent_id,
        `${agent.stats.chats}`,
        percent(agent.stats.pass_rate),
        `${agent.open_cases}`,
        stateOf(agent),
      ]),
    ) || 'No agents. Add one: autonomic healing add FILE',
  'healing.diff'({ from, to, lines }) {
    const changed = lines.filter(({ change }) => change !== 'same');
    const parts = [...new Set(changed.map(({ part }) => part))].map((part) => {
      const shown = changed
        .filter((line) => line.part === part)
        .map(({ change, text }) =>
          change === 'added' ? paint('green', `+ ${plain(text)}`) : paint('red', `- ${plain(text)}`),
        );
      return `${paint('bold', part)}\n${shown.join('\n')}`;
    });
    return changed.length === 0
      ? `v${from} and v${to} do not differ.`
      : paragraphs(`v${from} → v${to}`, ...parts);
  },
  'healing.chat': ({
    response,
    chat_id,
    meta: { agent_version, latency_ms, cost, budget_breach, cut_off },
  }) => {
    const facts = [
      agent_version,
      latency(latency_ms),
      cost === null ? 'price unknown' : formatUsd(cost),
      budget_breach && 'over budget',
      cut_off && 'cut off at max_tokens',
      `chat ${plain(chat_id)}`,
    ];
    return paragraphs(plain(response), paint('dim', facts.filter(Boolean).join(' · ')));
  },
  'healing.prompt': ({ prompt, agent_id }) => plain(prompt) || `The prompt of ${agent_id} is empty.`,
  'healing.record': ({ recorded, duplicates }) =>
    `Recorded ${count(recorded, 'turn')}${duplicates > 0 ? `, and dropped ${duplicates} seen before` : ''}.`,
  'healing.turns': ({ turns, more }) => paragraphs(...turns.map(presentTurn), more && MORE) || 'No turns.',
  'healing.stats': ({ total }) => presentStats(total),
  'healing.drain': ({ audited, repairs, cases, waiting, warnings }) =>
    paragraphs(
      `Audited ${count(audited, 'turn')}.`,
      ...repairs.map(presentRepair),
      cases.length > 0 && `${count(cases.length, 'case')} open. See: autonomic healing cases`,
      [...warnings, ...waiting].map((line) => paint('yellow', plain(line))).join('\n'),
    ),
  'healing.cases': ({ cases, more }) => paragraphs(...cases.map(presentRepair), more && MORE) || 'No cases.',
  'healing.close': presentRepair,
  'healing.forget': ({ turns }) => `Deleted ${count(turns, 'turn')}.`,
};
