import type { HandlersOf } from '../../protocol/catalog.ts';
import type { AgentView } from '../../protocol/healing-views.ts';
import type { MetricRow } from '../../protocol/metrics.ts';
import { DAY_MS } from '../../protocol/upkeep.ts';
import type { Standing } from './agents.ts';
import type { Clinic } from './clinic.ts';
import { diff } from './core/diff.ts';
import { viewOf } from './core/repair.ts';
import { statsOf, totalOf } from './core/stats.ts';
import { viewOfTurn } from './turns.ts';

type Report = `healing.${'agents' | 'show' | 'diff' | 'turns' | 'stats' | 'metrics' | 'cases'}`;

const REPAIRS_SHOWN = 20;
const USUAL_DAYS = 30;

function headOf(
  { agents, turns, repairs }: Clinic,
  { id, active, watched, share, pinned }: Standing,
): Omit<AgentView, 'versions' | 'definition' | 'repairs'> {
  return {
    agent_id: id,
    name: agents.definition(id, active).name,
    version: active,
    pinned: pinned === 1,
    canary: watched !== null && share !== null ? { version: watched, share } : undefined,
    open_cases: repairs.having(['escalated'], id).length,
    unaudited: turns.unaudited(id),
    unjudged: turns.whyUnjudged(id, active),
  };
}

export function viewOfAgent(clinic: Clinic, id: string): AgentView {
  const { agents, repairs, tallies } = clinic;
  const standing = agents.standing(id);
  const totals = tallies.totals(id);
  const versions = agents
    .versions(id)
    .map(({ version, at, by, reason, base, run, rolled_back }): AgentView['versions'][number] => {
      const audits = (having: object): number =>
        totalOf(totals, 'autonomic.audit.verdict', { version: `v${version}`, ...having }).count;
      const watched = version === standing.watched;
      const state =
        version === standing.active ? 'active' : watched ? 'canary' : rolled_back ? 'rolled_back' : 'retired';
      return {
        version,
        at,
        by,
        reason,
        state,
        watched,
        base: base ?? undefined,
        run: run ?? undefined,
        audited: audits({}),
        passed: audits({ verdict: 'pass' }),
      };
    });
  return {
    ...headOf(clinic, standing),
    versions,
    definition: agents.definition(id),
    repairs: repairs.latest(id, REPAIRS_SHOWN).map(viewOf),
  };
}

export function reportHandlers(clinic: Clinic): HandlersOf<Report> {
  const { host, agents, turns, repairs, tallies } = clinic;
  const dayOf = (daysAgo: number): string =>
    new Date(host.clock.now() - daysAgo * DAY_MS).toISOString().slice(0, 10);

  return {
    'healing.agents': () => ({
      agents: agents.all().map((each) => ({
        ...headOf(clinic, each),
        stats: statsOf(tallies.byDay(each.id, dayOf(USUAL_DAYS - 1))),
      })),
    }),

    'healing.show': ({ agent_id }) => viewOfAgent(clinic, agent_id),

    'healing.diff'({ agent_id, ...given }) {
      const { active } = agents.standing(agent_id);
      const to = given.to ?? active;
      const from = given.from ?? agents.version(agent_id, to).base ?? to;
      return { from, to, lines: diff(agents.definition(agent_id, from), agents.definition(agent_id, to)) };
    },

    'healing.turns'(request) {
      agents.standing(request.agent_id);
      const found = turns.list({ ...request, limit: request.limit + 1 });
      return { turns: found.slice(0, request.limit).map(viewOfTurn), more: found.length > request.limit };
    },

    'healing.stats'({ agent_id, lookback_days }) {
      agents.standing(agent_id);
      const rows = tallies.byDay(agent_id, dayOf(lookback_days - 1));
      const days = Array.from({ length: lookback_days }, (_, index) => dayOf(lookback_days - 1 - index));
      return {
        total: statsOf(rows),
        by_day: days.map((day) => ({ day, ...statsOf(rows.filter((row) => row.day === day)) })),
      };
    },

    'healing.metrics': () => ({
      metrics: agents
        .all()
        .flatMap(({ id, active }): MetricRow[] => [
          { metric: 'autonomic.agent.current_version', tags: { agent_id: id }, count: 1, sum: active },
          ...tallies.totals(id),
        ]),
    }),

    'healing.cases'({ agent_id, all, limit }) {
      if (agent_id !== undefined) agents.standing(agent_id);
      const cases = repairs.having(all ? ['escalated', 'closed'] : ['escalated'], agent_id).reverse();
      return { cases: cases.slice(0, limit).map(viewOf), more: cases.length > limit };
    },
  };
}
