import { noteOutcome } from '../../../platform/command-outcomes.ts';
import { folderOf, projectOf } from '../../../platform/project.ts';
import type { HandlersOf } from '../../../protocol/catalog.ts';
import { routingOperations } from '../../../protocol/routing.ts';
import type { Brain } from '../brain.ts';
import { asText } from '../core/routing/as-text.ts';
import type { Router } from './router.ts';
import { Turns } from './turns.ts';

export function routingHandlers(brain: Brain): HandlersOf<keyof typeof routingOperations> {
  const { host } = brain;
  const turnsIn = (folder: string): Turns => new Turns(brain.graph.db, projectOf(folder));
  let loading: Promise<Router> | undefined;
  const router = (): Promise<Router> =>
    (loading ??= import('./router.ts').then(({ Router }) => new Router(brain)));

  return {
    'brain.route': async (request, context) => (await router()).route(request, context),
    'brain.context': async (request, context) => (await router()).context(request, context),
    'brain.skills': async ({ current_working_directory }, { caller }) =>
      (await router()).list(folderOf(caller, current_working_directory)),
    'brain.routes': ({ current_working_directory, limit }, { caller }) => ({
      routes: turnsIn(folderOf(caller, current_working_directory)).routes(limit),
    }),
    async 'brain.begin_turn'({ session_id, ...request }, context) {
      turnsIn(folderOf(context.caller, request.current_working_directory)).begin(
        session_id,
        host.clock.now(),
      );
      if (request.user_message === undefined) return { context: '' };
      const withDefaults = routingOperations['brain.route'].input.parse(request);
      return { context: asText(await (await router()).route(withDefaults, context)) };
    },
    'brain.gate'({ session_id, current_working_directory }, { caller }) {
      const folder = folderOf(caller, current_working_directory);
      const state = turnsIn(folder).pass(session_id, host.clock.now());
      if (state !== 'unrouted') return { allowed: true, state };
      const reason = `This turn is not routed yet. Call the route_task tool, with the user's request as user_message and ${JSON.stringify(folder)} as current_working_directory. Then try again.`;
      return { allowed: false, state, reason };
    },
    async 'brain.record_command'(
      { command, exit_code: exitCode, current_working_directory, source },
      { caller },
    ) {
      const { couldBeRecipe } = await import('../core/routing/recipes.ts');
      const cwd = folderOf(caller, current_working_directory);
      return { recorded: couldBeRecipe(command) && noteOutcome(host, { command, cwd, exitCode, source }) };
    },
  };
}
