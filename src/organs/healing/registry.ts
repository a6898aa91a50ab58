import { resolve } from 'node:path';
import { readText } from '../../platform/files.ts';
import { expandTilde } from '../../platform/home.ts';
import { findEndpoint } from '../../platform/models/endpoint.ts';
import { scrubberOf } from '../../platform/workflow-files.ts';
import type { HandlersOf } from '../../protocol/catalog.ts';
import { AGENT_LIMITS, type Agent } from '../../protocol/chat-agents.ts';
import { AutonomicError, failureOf, refusal } from '../../protocol/errors.ts';
import type { AgentView } from '../../protocol/healing-views.ts';
import { canonical, type JsonObject, mapStrings, toJson } from '../../protocol/json.ts';
import type { Caller } from '../../protocol/operation.ts';
import type { Source } from '../../protocol/source.ts';
import { problemIn } from '../../protocol/validation.ts';
import { UNWATCHED } from './agents.ts';
import type { Clinic } from './clinic.ts';
import { readAgent } from './core/agent.ts';
import { dropped, viewOf } from './core/repair.ts';
import { promote, rollBack } from './releases.ts';
import { viewOfAgent } from './reports.ts';

type Change = `healing.${'add' | 'rollback' | 'pin' | 'unpin' | 'promote' | 'close' | 'forget'}`;

async function load(given: string | JsonObject, { cwd }: Caller): Promise<Agent> {
  const source: Source =
    typeof given === 'string'
      ? (await import('../../protocol/source.ts')).parseSource(
          readText(resolve(cwd, expandTilde(given)), AGENT_LIMITS.fileBytes),
          given,
        )
      : { file: 'agent', value: given, problems: [], locate: () => ({}) };
  const { value, faults = [] } = source.value === undefined ? {} : readAgent(source.value);
  const problems = [...source.problems, ...faults.map((fault) => problemIn(source, fault))];
  if (!value || problems.length > 0) throw refusal('invalid_agent', problems);
  return value;
}

/** What an operator changes by hand. */
export function registryHandlers(clinic: Clinic): HandlersOf<Change> {
  const { host, db, agents, turns, repairs } = clinic;

  function change(id: string, work: () => void): AgentView {
    db.transaction(work);
    return viewOfAgent(clinic, id);
  }

  function pin(id: string, version: number): void {
    agents.version(id, version);
    agents.markRolledBack(id, version, false);
    agents.save({ id, active: version, ...UNWATCHED, pinned: 1 });
  }

  function warnOfGaps(agent: Agent): void {
    if (agent.auditor_rules.length === 0)
      host.warn(`${agent.agent_id} has no auditor_rules, so every turn passes and nothing is repaired.`);
    for (const model of new Set([agent.model_id, agents.settings(agent).model_id])) {
      try {
        findEndpoint(model, host, true);
      } catch (error) {
        host.warn(
          `${agent.agent_id} cannot use the model ${model} yet. ${failureOf(error).message}. See docs/healing.md.`,
        );
      }
    }
  }

  return {
    async 'healing.add'({ file }, { caller }) {
      const written = toJson(await load(file, caller));
      const agent = mapStrings(written, scrubberOf(host)) as Agent;
      if (canonical(agent) !== canonical(written))
        host.warn(
          `What looks like a secret was taken out of ${agent.agent_id}. See: autonomic healing prompt ${agent.agent_id}`,
        );
      const id = agent.agent_id;
      warnOfGaps(agent);
      return change(id, () => {
        const repaired = agents.repairedSentences(id);
        const version = agents.add(agent, caller.name);
        if (version === undefined) return;
        if (agents.standing(id).pinned)
          host.warn(`${id} is pinned, so v${version} is not served. Serve it: autonomic healing unpin ${id}`);
        const { behavior } = agents.definition(id, version).mutable;
        const lost = repaired.filter((sentence) => !behavior.includes(sentence));
        if (lost.length > 0)
          host.warn(
            `v${version} lacks what repairs had added. To keep it, put it under mutable.behavior:\n${lost.join('\n')}`,
          );
        for (const open of repairs.having(['escalated'], id))
          repairs.save(dropped(open, `${caller.name} added v${version}`));
      });
    },

    'healing.rollback': ({ agent_id, version }, { caller }) =>
      change(agent_id, () => {
        const { active, watched } = agents.standing(agent_id);
        const from = watched ?? active;
        const to = version ?? agents.version(agent_id, from).base;
        if (to === null || to >= from)
          throw new AutonomicError(
            'invalid_input',
            to === null ? `${agent_id} has no version before v${from}` : `v${to} is not before v${from}`,
            { hint: 'To serve any version, use pin.' },
          );
        agents.version(agent_id, to);
        const reason = `Rolled back by ${caller.name}`;
        rollBack(clinic, agent_id, to, (repair) => dropped(repair, reason), reason);
        // Otherwise the next failure would bring the same repair straight back.
        pin(agent_id, to);
      }),

    'healing.pin': ({ agent_id, version }) =>
      change(agent_id, () => {
        const { active } = agents.standing(agent_id);
        pin(agent_id, version ?? active);
      }),

    'healing.unpin': ({ agent_id }) =>
      change(agent_id, () => {
        const standing = agents.standing(agent_id);
        const { version = 0, repair, rolled_back } = agents.versions(agent_id).at(-1) ?? {};
        const wasHeldBack = standing.pinned && !repair && !rolled_back;
        agents.save({ ...standing, pinned: 0, ...(wasHeldBack && { active: version }) });
      }),

    'healing.promote': ({ agent_id }) =>
      change(agent_id, () => {
        if (agents.standing(agent_id).share === null)
          throw new AutonomicError('not_found', `${agent_id} has no canary`);
        promote(clinic, agent_id);
      }),

    'healing.close'({ case: id, comment }, { caller }) {
      if (repairs.get(id)?.status !== 'escalated')
        throw new AutonomicError('not_found', `There is no open case ${id}`, {
          hint: 'See: autonomic healing cases',
        });
      const note = `Closed by ${caller.name}${comment ? `: ${scrubberOf(host)(comment)}` : ''}`;
      return viewOf(repairs.update(id, (open) => dropped(open, note)));
    },

    'healing.forget'({ agent_id, chat_id }) {
      agents.standing(agent_id);
      const removed = db.transaction(() => {
        repairs.forgetTrials(agent_id);
        return turns.remove(agent_id, chat_id);
      });
      if (removed === 0) throw new AutonomicError('not_found', `${agent_id} has no chat ${chat_id}`);
      db.get('PRAGMA wal_checkpoint(TRUNCATE)');
      return { turns: removed };
    },
  };
}
