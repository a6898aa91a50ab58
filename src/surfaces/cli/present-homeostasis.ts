import type { Output } from '../../protocol/catalog.ts';
import { count } from '../../protocol/count.ts';
import type { Mode, Profile } from '../../protocol/homeostasis.ts';
import { formatUsd } from '../../protocol/units.ts';
import { type Colour, clip, indent, type Presenters, paint, paragraphs, table, titled } from './text.ts';

const MOST_CHANGES = 200;
const COLOURS: Record<Mode, Colour> = {
  sovereign: 'green',
  conserving: 'cyan',
  hustle: 'yellow',
  hibernate: 'red',
};

const modeLabel = (mode: Mode): string => paint(COLOURS[mode], mode);
const nameOf = (agent: string): string => paint('bold', clip(agent, 200));
const fromMicros = (micros: number): string => formatUsd(micros / 1e6);
const utc = (ms: number): string => new Date(ms).toISOString().replace('.000', '');
const percent = (share: number): string => `${Math.round(share * 100)}%`;
const listed = (...parts: (string | false | null)[]): string => parts.filter(Boolean).join(', ');
const reasons = (rationale: readonly string[]): string =>
  indent(rationale.map((line) => clip(line, 400)).join('\n'));

/** Those that have nothing to say are left out. */
function facts(rows: Record<string, string | false>): string {
  return indent(
    table(Object.entries(rows).flatMap(([label, text]) => (text ? [[paint('dim', label), text]] : []))),
  );
}

function presentProfile(
  subject: string,
  { economic, operational, rationale, advisory_events }: Profile,
): string {
  const { economic_mode: mode, preferred_model: tier, max_tokens_next_turn: tokens } = economic;
  const limits = facts({
    Model:
      mode === 'hibernate'
        ? 'no calls'
        : listed(
            tier ? `${tier} tier` : 'any',
            tokens !== null && `replies of up to ${count(tokens, 'token')}`,
          ),
    'Each turn': `${count(operational.max_tool_calls_per_tick, 'tool call')}, ${count(operational.max_file_mutations_per_tick, 'file change')}`,
    Approval: `from ${operational.require_approval_for_risk} risk`,
    Denied: listed(
      !operational.allow_side_effects && 'side effects',
      !operational.allow_shell && 'shell',
      !operational.allow_network && 'network',
      !economic.allow_expensive_tools && 'expensive tools',
      !economic.allow_replication && 'replication',
    ),
    Advice: listed(
      ...advisory_events.map(({ rollback_to }) => `roll the knowledge back to ${clip(rollback_to, 200)}`),
    ),
  });
  return paragraphs(`${subject}: ${modeLabel(mode)}\n${limits}`, `Why\n${reasons(rationale)}`);
}

const unheardOf = (agent: string): string => `Nothing is recorded for ${nameOf(agent)}.`;

function presentProjection({ session_id, found, state }: Output<'heart.projection'>): string {
  if (!found) return `${unheardOf(session_id)} See the agents with: autonomic heart agents`;
  const { economic, operational, cognitive, strategy, eval: quality, belief } = state;
  const evaluations = quality.inline_eval_count + quality.async_eval_count;
  return `${nameOf(session_id)}: ${modeLabel(economic.mode)}\n${facts({
    Events: `${state.last_event_seq.toLocaleString('en')}, the last at ${utc(state.last_event_ms)}`,
    Balance: economic.regulated
      ? `${fromMicros(economic.balance_micro_credits)} of ${fromMicros(economic.lifetime_revenue)} credited`
      : 'none was given, so spending is not regulated',
    Spent: `${fromMicros(economic.cost_last_5min)} in 5 minutes, ${fromMicros(economic.monthly_burn_estimate)} in 30 days, ${fromMicros(economic.lifetime_costs)} in all`,
    Work: `${count(cognitive.turns_completed, 'turn')}, ${count(cognitive.total_tokens_used, 'token')}`,
    Outcomes: listed(
      `${operational.total_successes} succeeded`,
      `${operational.total_errors} failed`,
      operational.error_streak > 1 && `the last ${operational.error_streak} in a row`,
    ),
    Context: `${percent(cognitive.context_pressure)} full, ${count(cognitive.tokens_remaining, 'token')} left`,
    Strategy:
      strategy.last_strategy_event_ms > 0 &&
      listed(
        count(strategy.drift_alerts, 'drift alert'),
        count(strategy.decisions_logged, 'decision'),
        count(strategy.critiques_completed, 'critique'),
      ),
    Knowledge:
      cognitive.knowledge_last_indexed_ms > 0 &&
      `scores ${percent(cognitive.knowledge_health)}, ${count(cognitive.knowledge_note_count, 'note')}`,
    Quality:
      quality.last_eval_ms > 0 &&
      `${percent(quality.aggregate_quality_score)} after ${count(evaluations, 'evaluation')}`,
    Reputation:
      belief.last_belief_event_ms > 0 &&
      `${percent(belief.reputation_score)}, ${count(belief.violations, 'violation')}`,
  })}`;
}

function presentAgents({ agents, total }: Output<'heart.agents'>): string {
  const rows = agents.map(({ agent, mode, balance_usd, burn_usd, gates }) => [
    clip(agent, 40),
    modeLabel(mode),
    balance_usd === null ? 'none' : formatUsd(balance_usd),
    formatUsd(burn_usd),
    gates.join(', ') || '-',
  ]);
  return paragraphs(
    titled(['AGENT', 'MODE', 'BALANCE', '30 DAYS', 'GATES ON'], rows) ||
      'No agents. Give one a balance with: autonomic heart credit AGENT USD',
    total > agents.length && `And ${total - agents.length} more. See them with --limit.`,
  );
}

function tally(verb: string, taken: number, duplicates: number, ignored: number): string {
  return `${listed(
    `${verb} ${count(taken, 'event')}`,
    duplicates > 0 && `dropped ${duplicates} seen before`,
    ignored > 0 && `ignored ${ignored} of an unknown type`,
  )}.`;
}

function presentTimeline({ steps, changes }: Output<'heart.simulate'>): string {
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first || !last) return 'The file has no events.';
  const noted = (note: string): number => steps.filter((step) => step.note === note).length;
  const [duplicates, ignored, late] = [noted('duplicate'), noted('ignored'), noted('late')];
  const dateOf = typeof first.at === 'number' ? String : utc;
  const rows = changes.slice(0, MOST_CHANGES).map(({ at_ms, rule, to, rationale }) => [
    dateOf(at_ms),
    rule === 'survival' ? modeLabel(to as Mode) : `${rule} ${paint(to === 'on' ? 'yellow' : 'green', to)}`,
    // The column before has said what the rationale begins with.
    clip(rationale.replace(/^\w+: (\w+; )?/, ''), 400),
  ]);
  return paragraphs(
    `${tally('Played', steps.length - duplicates - ignored, duplicates, ignored)}${late > 0 ? ` ${late} came out of order.` : ''}`,
    titled(['AT', 'CHANGE', 'WHY'], rows) || 'No mode or gate changed.',
    changes.length > MOST_CHANGES && `${changes.length - MOST_CHANGES} more in --json`,
    presentProfile('At the end', last.profile),
  );
}

export const homeostasisPresenters: Presenters = {
  'heart.gating': ({ session_id, profile, last_event_seq }) =>
    paragraphs(last_event_seq === 0 && unheardOf(session_id), presentProfile(nameOf(session_id), profile)),
  'heart.projection': presentProjection,
  'heart.agents': presentAgents,
  'heart.record': ({ session_id, recorded, duplicates, ignored, profile }) =>
    paragraphs(tally('Recorded', recorded, duplicates, ignored), presentProfile(nameOf(session_id), profile)),
  'heart.credit': ({ agent, mode, balance_usd, rationale, duplicate }, { usd }) =>
    [
      duplicate
        ? 'A credit with this id was made before, so this one was dropped.'
        : `Credited ${formatUsd(usd)}.`,
      `${nameOf(agent)}: ${modeLabel(mode)}, with ${formatUsd(balance_usd ?? 0)}`,
      reasons(rationale.slice(0, 1)),
    ].join('\n'),
  'heart.simulate': presentTimeline,
};
