import type { Host } from '../../platform/host.ts';
import { boundsOf } from '../../platform/models/bounds.ts';
import { type Permit, type Prepared, permit } from '../../platform/models/governed.ts';
import type { SdkCall, SdkModel } from '../../platform/models/sdk.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import { refuseIfHibernating } from '../../protocol/governor.ts';
import { findLoop } from '../../protocol/loops.ts';
import { exchangesOf, outcomesOf } from './history.ts';
import { type Home, sharedHome } from './homes.ts';
import { factsOf, lineupOf } from './models.ts';
import type { GovernOptions } from './options.ts';
import type { RemoteController } from './remote.ts';
import { restoreWithheld, ToolGate } from './tools.ts';

type Target = Prepared & { model: SdkModel };

/** A call that may be made, and the gate on the tool calls of its reply. */
export type Turn = Permit<Target> & Pick<Host, 'warn'> & { gate: ToolGate };

function stopLoop({ prompt }: SdkCall, maxRepeats: number): void {
  const loop = findLoop(exchangesOf(prompt), maxRepeats);
  if (!loop) return;
  throw new AutonomicError('loop', loop, {
    hint: 'A new user message lets it go on. For a tool that polls, raise max_repeats under [heart] in config.toml.',
  });
}

function withOwnHint(error: unknown): never {
  if (!(error instanceof AutonomicError && error.code === 'unknown_price')) throw error;
  throw new AutonomicError(error.code, error.message, {
    hint: "Add prices: { 'MODEL_ID': { usd_per_million_input, usd_per_million_output } } to the options. For a model that is free, make both 0.",
  });
}

/** Everything that comes before a program's model call. */
export class Agent {
  readonly #options: GovernOptions;
  readonly #home: Home;
  readonly #remote: RemoteController | undefined;

  constructor(options: GovernOptions) {
    this.#options = options;
    this.#home = sharedHome(options.home);
    this.#remote = options.controller && this.#home.remote(options.controller);
  }

  async begin(wrapped: SdkModel, given: SdkCall): Promise<Turn> {
    const options = this.#options;
    const { agent, budget } = options;
    const { host, isNewResult } = this.#home;
    const config = host.latestConfig();
    const own = await host.governor();
    const governor = this.#remote?.advising(own) ?? own;

    const outcomes = outcomesOf(given.prompt).filter(({ key }) => isNewResult(`${key} ${agent}`));
    await governor.advisor.observe(
      agent,
      outcomes.map(({ kind }) => ({ kind })),
    );
    const restored = { ...given, prompt: restoreWithheld(given.prompt) };
    stopLoop(restored, config.heart.max_repeats);

    const profile = await governor.advisor.profile(agent);
    // Before the tools are judged, since a lack of money is the cause to name.
    refuseIfHibernating(agent, profile);
    const gate = new ToolGate(profile, options);
    const { call, withheld } = gate.offer(restored);
    const { asked, menu, models } = lineupOf(wrapped, options);
    const prepare = (name: string): Target => {
      const model = models.get(name) as SdkModel;
      const { tariff, contextWindow } = factsOf(model, options, config);
      const { cachesForAnHour, ...bounds } = boundsOf(call, model.modelId);
      return {
        model,
        call,
        ...bounds,
        tariff: { ...tariff, cachesForAnHour },
        contextWindow: (name === asked && options.contextWindow) || contextWindow,
      };
    };
    const intent = { spender: { agent, caps: budget }, profile, menu, model: asked, prepare };
    const granted = await permit(governor, host.clock, intent).catch(withOwnHint);
    if (withheld.length > 0) {
      const reasons = [`These tools were withheld: ${withheld.join(', ')}.`, ...granted.regulated];
      granted.regulated = [...new Set([...reasons, ...(profile?.rationale ?? [])])];
    }
    return { ...granted, gate, warn: host.warn };
  }
}
